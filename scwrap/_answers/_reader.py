"""One reader a vote: it holds what the prompt and `answer=` say, and reads each sample."""

from collections.abc import Awaitable, Mapping, Sequence

from scwrap._answers._reading import Reading, void
from scwrap._options import Prompt
from scwrap._sample import Sample


class Reader:
    """Reads samples of one prompt. A bad `answer=` is refused here, before any is drawn."""

    def __init__(
        self, prompt: Prompt | None, answer: object = None, fields: Sequence[str] | None = None
    ) -> None:
        # Imported on first use: compiling the patterns would slow `import scwrap`.
        from scwrap._answers._forms import form_for
        from scwrap._answers._question import Question

        if isinstance(prompt, Mapping | bytes) or not isinstance(prompt, Sequence | None):
            raise TypeError(
                f"prompt must be a str or a list of chat messages, not {type(prompt).__name__}."
            )
        self._form = form_for(answer, Question(prompt), tuple(fields or ()))

    def answer_format(self) -> str | None:
        """A phrase that tells a model what `answer=` expects, if it expects anything."""
        return self._form.describe()

    def read(self, sample: Sample) -> Reading | Awaitable[Reading]:
        """Never raises. The result is awaitable only when the answer function is async."""
        if sample.error is not None:
            return void(sample.error or "failed")
        if sample.tool_calls:
            return void("truncated") if sample.truncated else self._form.read_calls(sample)
        if not sample.text or sample.text.isspace():
            return void("truncated" if sample.truncated else "empty")
        return self._form.read_sample(sample)
