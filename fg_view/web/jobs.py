"""The buttons that change the background: vouching for the room, and accepting a thing."""

from collections.abc import Callable, Sequence
from typing import Protocol

import viser

from fg_core.errors import InputError
from fg_core.tracks import Track3D
from fg_view.web import panel

_NO_THING = "no thing is tracked"


class Services(Protocol):
    """Each call may wait. It returns what happened, or raises `InputError` with the reason."""

    def vouch(self) -> str: ...
    def accept(self, track_id: int) -> str: ...
    def release_accepted(self) -> str: ...


class Jobs:
    """The controls go into the GUI container that is open when this is made."""

    def __init__(self, gui: viser.GuiApi, services: Services) -> None:
        self._services = services
        self._things: dict[str, int] = {}
        self._people = 0
        gui.add_button("The room is empty").on_click(self._vouch)
        gui.add_divider()
        self._choice = gui.add_dropdown("Thing", [_NO_THING], disabled=True)
        self._accept_button = gui.add_button("Accept into the background", disabled=True)
        self._accept_button.on_click(self._accept)
        gui.add_button("Release accepted things").on_click(
            lambda _: self._do(services.release_accepted)
        )
        self._outcome = gui.add_html("")

    def update(self, tracks: Sequence[Track3D]) -> None:
        """Offer the things among the tracks."""
        self._people = sum(track.kind == "person" for track in tracks)
        things = {f"thing {track.id}": track.id for track in tracks if track.kind == "thing"}
        if things != self._things:
            self._things = things
            self._choice.options = list(things) or [_NO_THING]
            self._choice.disabled = self._accept_button.disabled = not things

    def _vouch(self, event: viser.GuiEvent) -> None:
        warning = f"fg3d is tracking {panel.people_text(self._people)}. " if self._people else ""
        self._ask(
            event,
            "Is the room empty?",
            f"{warning}The cameras will take what they see now as the empty room. Anyone who is "
            "in it will not be seen until they move.",
            "Yes, nobody is in it",
            self._services.vouch,
        )

    def _accept(self, event: viser.GuiEvent) -> None:
        # The id is fixed here, since the list may change while the question is open.
        if (track_id := self._things.get(self._choice.value)) is not None:
            self._ask(
                event,
                f"Accept thing {track_id}?",
                "It will no longer be tracked or keep a zone occupied. Check that it is no person.",
                "Yes, accept it",
                lambda: self._services.accept(track_id),
            )

    def _ask(
        self, event: viser.GuiEvent, title: str, words: str, yes: str, act: Callable[[], str]
    ) -> None:
        """Ask the visitor who clicked, and act if they agree."""
        if event.client is None:
            return
        gui = event.client.gui
        with gui.add_modal(title) as question:
            gui.add_html(panel.message(words))
            agree, cancel = gui.add_button(yes), gui.add_button("Cancel", color="gray")
        cancel.on_click(lambda _: question.close())

        @agree.on_click
        def _(_: viser.GuiEvent) -> None:
            question.close()
            self._do(act)

    def _do(self, act: Callable[[], str]) -> None:
        self._outcome.content = panel.message("Working...")
        try:
            self._outcome.content = panel.message(f"Done: {act()}")
        except InputError as error:
            self._outcome.content = panel.message(f"Not done: {error}", failed=True)
