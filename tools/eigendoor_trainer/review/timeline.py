"""Every visit that the photo folder has a crop of, in the order of time."""

from typing import Any

from eigendoor_trainer.photos import inbox
from eigendoor_trainer.photos.gallery import NOT_FACES
from eigendoor_trainer.review.contents import Snapshot


def timeline(snapshot: Snapshot, count: int) -> dict[str, Any]:
    """The latest `count`. Each has who it was, how that is known, and its card if it has one."""
    folders = [(each, person.name, "named by you", "") for person, own in snapshot.people.items() for each in own]
    folders += [(each, "A stranger", "filed by you", "") for each in snapshot.strangers if each.path.name != NOT_FACES]
    for name, folder in snapshot.inbox.items():
        if person := snapshot.announced_as(name):
            folders.append((folder, person.name, "announced", name))
        elif name == inbox.UNSORTED:
            folders.append((folder, "Somebody", "not sorted yet", ""))
        else:
            folders.append((folder, name if inbox.is_visitor_folder(name) else "Somebody", "no name yet", name))
    visits = [
        visit | {"who": who, "how": how, "card": card}
        for folder, who, how, card in folders
        for visit in folder.described_visits
        if visit["camera"] is not None
    ]
    visits.sort(key=lambda visit: (visit["when"], visit["key"]), reverse=True)
    return {"visits": visits[:count], "earlier": len(visits[count:])}
