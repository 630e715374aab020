"""Runs in Home Assistant's own Python: a core with MQTT, automations, the companion app's end and the dashboard.

Its arguments are its folder and the broker's port. It writes the owner's access token to token.txt there.
It keeps seen.json there up to date with its entities and device triggers, and logs warnings to warnings.log.
"""

import asyncio
import json
import logging
import signal
import sys
from contextlib import suppress
from pathlib import Path

from aiohttp import ThreadedResolver
from homeassistant import bootstrap, config, config_entries, core, core_config, loader
from homeassistant.components.device_automation import DeviceAutomationType, async_get_device_automations
from homeassistant.components.http.config import async_get_and_load_store
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import aiohttp_client, device_registry
from homeassistant.setup import async_setup_component

DOMAINS = ("homeassistant", "http", "frontend", "media_source", "mobile_app", "input_button", "mqtt", "automation")


class PlainResolver(ThreadedResolver):
    """Home Assistant's own would start multicast DNS, and this one is to stay on loopback."""

    async def real_close(self):
        await self.close()


async def main(folder, port):
    logging.basicConfig(filename=folder / "warnings.log", level=logging.WARNING, format="%(name)s: %(message)s")
    hass, stop = core.HomeAssistant(str(folder)), asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    hass.config.skip_pip = True
    aiohttp_client._async_make_resolver = lambda _: PlainResolver()
    loader.async_setup(hass)
    settings = await config.async_hass_config_yaml(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, settings)
    await loader.async_get_custom_components(hass)
    await bootstrap.async_load_base_functionality(hass)
    await core_config.async_process_ha_core_config(hass, settings["homeassistant"])

    owner = await hass.auth.async_get_owner() or await hass.auth.async_create_user("Owner", group_ids=["system-admin"])
    login = await hass.auth.async_create_refresh_token(owner, "http://127.0.0.1/")
    (folder / "token.txt").write_text(hass.auth.async_create_access_token(login))

    def fired(call):
        with (folder / "fired.txt").open("a") as file:
            print(call.data["text"], file=file)

    hass.services.async_register("test", "fired", fired)
    for domain in DOMAINS:
        assert await async_setup_component(hass, domain, settings), domain
    if not hass.config_entries.async_entries("mqtt"):
        form = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
        answers = {"broker": "127.0.0.1", "port": port}
        if "other_settings" in form["data_schema"].schema:
            answers["other_settings"] = {"set_client_cert": False, "set_ca_cert": "off", "transport": "tcp"}
        result = await hass.config_entries.flow.async_configure(form["flow_id"], answers)
        assert result["type"] == "create_entry", result
    await hass.async_start()
    with suppress(HomeAssistantError):  # unless the address and port are confirmed, they are soon taken back
        await (await async_get_and_load_store(hass)).async_promote_pending()
    while not stop.is_set():
        devices = [device.id for device in device_registry.async_get(hass).devices]
        triggers = await async_get_device_automations(hass, DeviceAutomationType.TRIGGER, devices) if devices else {}
        seen = {
            "states": {state.entity_id: [state.state, state.name] for state in hass.states.async_all()},
            "triggers": [each for own in triggers.values() for each in own if each["domain"] == "mqtt"],
        }
        (folder / "next.json").write_text(json.dumps(seen))
        (folder / "next.json").replace(folder / "seen.json")
        await asyncio.sleep(0.1)
    await hass.async_stop()


asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2])))
