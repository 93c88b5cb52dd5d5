"""The part of a run that decides which file holds it."""

import warnings
import weakref
from pathlib import Path
from typing import Self

from fewtrials.errors import FewtrialsError
from fewtrials.run.parts import Parts
from fewtrials.run.storage.entries import revision_of
from fewtrials.run.storage.journal import Journal, StrPath, full_path


class Keepable:
    parts: Parts
    journal: Journal | None
    _saved: dict[Path, str | None]  # the revision of each copy that `save` made

    def save(self, path: StrPath | None = None, *, overwrite: bool = False) -> None:
        """Write the run as it is now. It replaces only its own earlier copy, unless asked."""
        self.parts.mend()
        if self.journal and (path is None or full_path(path) == self.journal.path):
            with self.journal.borrowed():
                self.journal.checkpoint()
            return
        if path is None:
            raise FewtrialsError("This run has no file yet. Give save a path.")
        target = full_path(path)
        if target in self._saved and target.exists() and not overwrite:
            overwrite = revision_of(target) == self._saved[target]
        copy = Journal(self.parts, target)
        copy.create(overwrite)
        copy.release()
        self._saved[target] = copy.revision

    def write_to(self, out: StrPath | None, overwrite: bool = False, draft: bool = False) -> None:
        """From now on, keep the run in a new file as it goes.

        A draft gets its name with the next step, so that a start that fails replaces nothing.
        """
        if out is not None:
            journal = Journal(self.parts, full_path(out))
            journal.create(overwrite, draft)
            if self.journal:
                _close_unasked(self.journal)  # its disk may be full, which is why the run moves
            self._keep(journal)

    def close(self) -> None:
        """Renew the policy, write the agent's state and free the file. The run can still go on."""
        try:
            self.parts.settle_if_sound()
        finally:
            if self.journal:
                self.journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if error is None:
            self.close()
        elif self.journal:
            self.journal.close_after_error()

    def _keep(self, journal: Journal) -> None:
        self.journal = journal
        weakref.finalize(self, _close_unasked, journal)


def _close_unasked(journal: Journal) -> None:
    try:
        journal.release() if journal.is_draft() else journal.close()
    except FewtrialsError as error:
        warnings.warn(str(error), stacklevel=1)
