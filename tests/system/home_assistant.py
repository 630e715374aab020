"""Runs in Home Assistant's own Python: a bare core with MQTT and automations. Arguments: its folder, the broker's port.

It keeps seen.json there up to date with its entities and device triggers, and logs warnings to warnings.log.
"""

import asyncio
import json
import logging
import signal
import sys
from pathlib import Path

from homeassistant import auth, bootstrap, config, config_entries, core, loader
from homeassistant.components.device_automation import DeviceAutomationType, async_get_device_automations
from homeassistant.helpers import device_registry
from homeassistant.setup import async_setup_component


async def main(folder, port):
    logging.basicConfig(filename=folder / "warnings.log", level=logging.WARNING, format="%(name)s: %(message)s")
    hass, stop = core.HomeAssistant(str(folder)), asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    settings = await config.async_hass_config_yaml(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, settings)
    await loader.async_get_custom_components(hass)
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])

    def fired(call):
        with (folder / "fired.txt").open("a") as file:
            print(call.data["text"], file=file)

    hass.services.async_register("test", "fired", fired)
    for domain in ("homeassistant", "http", "mqtt", "automation"):
        assert await async_setup_component(hass, domain, settings), domain
    if not hass.config_entries.async_entries("mqtt"):
        form = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
        answers = {"broker": "127.0.0.1", "port": port}
        if "other_settings" in form["data_schema"].schema:
            answers["other_settings"] = {"set_client_cert": False, "set_ca_cert": "off", "transport": "tcp"}
        result = await hass.config_entries.flow.async_configure(form["flow_id"], answers)
        assert result["type"] == "create_entry", result
    await hass.async_start()
    while not stop.is_set():
        for request in folder.glob("call-*.json"):
            await hass.services.async_call(*json.loads(request.read_text()), blocking=True)
            request.unlink()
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
