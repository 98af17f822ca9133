"""The foot of the page: what leafdemo covers, how good it is, whose work it builds on."""

from leafdemo.data.sources import COMPOSITES, SOURCES
from leafdemo.models import shipped
from leafdemo.models.library import load_shipped
from leafdemo.system import machine
from leafdemo.system.language import _
from leafdemo.ui import manual
from leafdemo.ui.panel import Form, Panel, Reply, actions, render
from leafdemo.ui.panels.compare import shipped_scores
from leafdemo.ui.visit import Visit
from leafdemo.workspace.storage import KEPT_HOURS


def draw(visit: Visit, form: Form) -> str:
    config = load_shipped(shipped.DEFAULT_MODEL).config
    return render(
        "about",
        visit,
        crops=sorted(_(crop) for crop in config.known_crops),
        diseases=sum(bool(reading.diseases) for reading in config.labels.values()),
        scores=shipped_scores()[shipped.DEFAULT_MODEL],
        sources=[source for name, source in SOURCES.items() if name != COMPOSITES],
        pages=manual.pages(),
        hours=KEPT_HOURS,
        on_space=machine.on_space(),
    )


def delete_everything(visit: Visit, form: Form) -> Reply:
    visit.forget()
    for choice in visit.models.choices():
        if choice.kind != "shipped" and visit.host.public:
            visit.models.delete(choice.name)
    visit.workspace.delete_everything()
    return Reply(_("All your files are deleted."))


PANEL = Panel(draw, actions(delete_everything), translated=True)
