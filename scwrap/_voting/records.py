"""Ranking records and tool calls, field by field."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property

from scwrap._answers.reading import Field, number_of
from scwrap._answers.wording import Wording
from scwrap._voting.likeness import Terms, likeness, support
from scwrap._voting.ranking import Ranking
from scwrap._voting.read_sample import Group, ReadSample, grouped
from scwrap._voting.stopping import Decision

_ANYTHING = ""  # A slot that a record fills unless it says that nothing was found.

_LONG_COMMENTARY = 400


class Records(Ranking):
    """Closed fields decide. Free text only breaks ties, and never keeps a vote drawing."""

    def __init__(
        self,
        samples: Sequence[ReadSample],
        weights: Mapping[ReadSample, float],
        *,
        is_median: bool = False,
    ) -> None:
        self.samples, self.weights = samples, weights
        self._fields = {s: [f for f in s.reading.fields if f.key is not None] for s in samples}
        filled = [field for fields in self._fields.values() for field in fields]
        uses = Counter(field.slot for field in filled)
        free = Counter(field.slot for field in filled if field.style in ("prose", "content"))
        # A note is a note even in the sample where it is one word.
        self._free = {slot for slot in free if 3 * free[slot] >= uses[slot]}
        self._choices = {field.slot for field in filled if field.style == "choice"}
        content = {field.slot for field in filled if field.style == "content"} & self._free
        #: The free text that is what the record is for, and so keeps records apart.
        self.content = content if uses.keys() - self._free else self._free
        self._closed = {sample: self._closed_values(sample) for sample in samples}
        self._holders: dict[str, dict[Hashable, list[ReadSample]]] = defaultdict(dict)
        for sample, values in self._closed.items():
            for slot, value in values.items():
                self._holders[slot].setdefault(value, []).append(sample)
        self._medians: dict[str, Fraction] = {}
        self.groups = self.ranked(map(Group, grouped(samples, self._key)))
        self.decisions = [Decision((len(samples),), self.weight(samples))]
        self.decisions += filter(None, (self._decide(slot, is_median) for slot in self._holders))

    def _closed_values(self, sample: ReadSample) -> dict[str, Hashable]:
        """The value in each closed slot. An unordered list is one value, made of its items."""
        values: dict[str, Hashable] = {}
        items: dict[str, dict[str, set[Hashable]]] = defaultdict(dict)
        for field in self._fields[sample]:
            head, star, _ = field.slot.partition("*")
            is_free = field.slot in self._free
            if star:
                place = field.path[len(head) :].partition(".")[0]
                own = field.slot, None if is_free else field.key
                items[head + star].setdefault(place, set()).add(own)
            elif not is_free:
                values[field.slot] = field.key
        for slot, places in items.items():
            # Of a list of sentences, all that counts is that it is not empty.
            counts = Counter(map(frozenset, places.values()))
            values[slot] = True if slot in self._free else frozenset(counts.items())
        has_content = any(field.slot in self.content for field in self._fields[sample])
        return values | {_ANYTHING: "found"} if values or has_content else {}

    def _key(self, sample: ReadSample) -> Hashable:
        content = frozenset((f.slot, f.key) for f in self._fields[sample] if f.slot in self.content)
        return frozenset(self._closed[sample].items()), content

    def _decide(self, slot: str, is_median: bool) -> Decision | None:
        holders = self._holders[slot]
        scale = {n: each for value, each in holders.items() if (n := number_of(value)) is not None}
        if is_median and len(scale) == len(holders) and "*" not in slot:
            self._medians[slot], decision = self.median(scale)
            return decision
        sizes = list(map(len, holders.values()))
        if unfilled := len(self.samples) - sum(sizes):
            decision = Decision.by_count([unfilled, *sizes])
        else:
            decision = self.decision(self.ranked(map(Group, holders.values())))
        # Lists and names of several words that scatter are wording, which more would not settle.
        if not all(isinstance(v, frozenset) or " " in str(v) for v in holders):
            return decision
        is_scattered = 2 * decision.counts[0] < len(self.samples)
        return decision._replace(is_wording=is_scattered) if decision.counts[0] > 1 else None

    @cached_property
    def winner(self) -> ReadSample:
        """The real sample that most often sides with most of the others."""
        steps = self._by_choices, self._by_items, self._by_wording
        scores = zip(*(step() for step in steps), strict=True)
        best = max(zip(self.samples, scores, strict=True), key=lambda pair: pair[1])[0]
        # Only a real call reaches the caller's tools, so it stands in for one leaked as text.
        alike = (s for s in self.samples if self._closed[s] == self._closed[best])
        return next((s for s in (best, *alike) if s.sample.tool_calls), best)

    def _by_choices(self) -> list[tuple[float, ...]]:
        total = self.weight(self.samples)
        # The weight behind each value, of the slots that most samples fill. Lists come later.
        held = {
            slot: {value: self.weight(each) for value, each in holders.items()}
            for slot, holders in self._holders.items()
            if slot in self._free or not slot.endswith("*")
        }
        filled = {slot: sum(weights.values()) for slot, weights in held.items()}
        usual = [slot for slot in held if 2 * filled[slot] > total]
        # The first choice is the verdict, which the fields that explain it must not outvote.
        choices = (slot for slot in usual if slot in self._choices)
        verdict = min(choices, key=lambda slot: slot.count("."), default="")
        scores = []
        for values in self._closed.values():
            own = {slot: held[slot][values[slot]] for slot in usual if slot in values}
            gaps = (abs((number_of(values.get(s)) or 0) - m) for s, m in self._medians.items())
            majorities = (2 * filled[s] - total + max(0, 2 * own[s] - total) for s in own)
            score = own.get(verdict, 0), -sum(gaps), sum(majorities), sum(own.values())
            scores.append(tuple(round(float(part), 9) for part in score))
        return scores

    def _by_items(self) -> list[int]:
        """A value counts for its record if most samples hold it, and else against."""
        held = [set(map(self._item, fields)) for fields in self._fields.values()]
        holders = Counter(item for items in held for item in items)
        return [sum(2 * holders[item] - len(held) for item in items) for items in held]

    def _item(self, field: Field) -> Hashable:
        return field.slot, None if field.slot in self._free else field.key

    def _by_wording(self) -> list[tuple[float, ...]]:
        """Then the commonest order of list items, in case it matters, and then the heaviest."""
        shared = support([self._terms(sample, self._free) for sample in self.samples])
        orders = [tuple(f.key for f in each if "*" in f.slot) for each in self._fields.values()]
        times = Counter(orders)
        columns = zip(shared, orders, self.samples, strict=True)
        return [(words, times[order], self.weights[sample]) for words, order, sample in columns]

    def _terms(self, sample: ReadSample, slots: Collection[str]) -> Terms:
        fields = [field for field in self._fields[sample] if field.slot in slots]
        text = "\n".join(sorted(field.text for field in fields))
        is_content = any(field.style == "content" for field in fields)
        if len(text) > _LONG_COMMENTARY and not is_content:
            return frozenset(text.casefold().split())  # It only breaks a tie, so this will do.
        return Wording(text, is_code=is_content).terms

    def agreement(self, drawn: int) -> float:
        """Records with the same closed values agree, but only in part if their content differs."""
        alike = [s for s in self.samples if self._closed[s] == self._closed[self.winner]]
        own, *others = (self._terms(sample, self.content) for sample in (self.winner, *alike))
        return likeness(own, others) / drawn
