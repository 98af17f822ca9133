"""The top of the page, with the code that lets a room's phones open it."""

from urllib.parse import urlsplit

import segno

from leafdemo.server.hosting import LOOPBACK
from leafdemo.ui.panel import Form, Panel, render
from leafdemo.ui.visit import Visit

CODES_SHOWN = 3


def draw(visit: Visit, form: Form) -> str:
    # Only the computer's owner, at localhost, is told its other addresses.
    if visit.client.address in LOOPBACK and urlsplit(visit.address).hostname in LOOPBACK:
        addresses = visit.server.addresses[:CODES_SHOWN]
    else:
        addresses = [visit.address[:200]] if visit.host.public and visit.address else []
    codes = {
        address: segno.make_qr(address).svg_data_uri(border=3, light="white")
        for address in addresses
    }
    return render("header", visit, codes=codes)


PANEL = Panel(draw, translated=True)
