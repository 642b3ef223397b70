"""Grouping replies in text: by their exact answers, and then by what the unread ones mention."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

from scwrap._answers.reading import Reading
from scwrap._answers.wording import DENIAL, Wording
from scwrap._answers.words import Details
from scwrap._voting.read_sample import Group, ReadSample, grouped

# A term that a reply stresses less than this is only mentioned in passing.
LEAST_STRESS = 0.3
# A lone reply has no clear answer if another name in it has this share of the stress.
RIVAL_STRESS = 0.75


def groups_of(samples: Sequence[ReadSample]) -> list[Group]:
    """The last group holds the rest, if there are any: those that agree with no other."""
    groups, rest = [], []
    for members in grouped(samples, lambda sample: sample.reading.key):
        reading = members[0].reading
        is_free_text = (
            not reading.is_sure and len(members) == 1 < len(samples) and not _stress(reading)
        )
        if reading.key is None or is_free_text:
            rest += members
        else:
            groups.append(Group(members))
    details = {sample: sample.reading.details for sample in samples}
    rest = _place(rest, groups, details) if rest else []
    parts = [part for group in groups for part in _by_details(group, details)]
    return parts + [Group(sorted(rest, key=lambda s: s.index), is_rest=True)] * bool(rest)


def _stress(reading: Reading) -> dict[Hashable, float]:
    if reading.wording:
        return reading.wording.stress
    return {reading.key: 1.0}


def _place(
    unread: Sequence[ReadSample], groups: list[Group], details: dict[ReadSample, Details]
) -> list[ReadSample]:
    """Put each reply in the group of a term that it stresses and others share. Return the rest."""
    support: Counter[Hashable] = Counter()
    for sample in (*unread, *(member for group in groups for member in group.members)):
        support.update(_stress(sample.reading))
    # For each term, the groups whose answer holds it, each with all the terms of that answer.
    homes: defaultdict[Hashable, list[tuple[set[Hashable], Group]]] = defaultdict(list)
    for group in sorted(groups, key=lambda group: -group.size):
        for term in (terms := set(_stress(group.members[0].reading))):
            homes[term].append((terms, group))
    stated, rest = set(homes), []
    for sample in sorted(unread, key=lambda sample: not sample.wording.is_factual):
        wording, stress = sample.wording, sample.wording.stress
        possible = wording.possible_answers()
        terms = {term for term in stress if term in possible or term in stated}
        term = max(stress, key=lambda t: (t in terms) * stress[t] * support[t], default=None)
        if term not in terms or stress[term] < LEAST_STRESS:
            rest.append(sample)
            continue
        mention, phrase = wording.phrase_around(term)
        is_clear = wording.is_factual and (mention.is_name or len(stress) == len(phrase) < 4)
        if support[term] == stress[term] and not is_clear:
            rest.append(sample)
            continue
        # "Walton" is "Robert Walton", but "Paul Smith" is not "Anna Smith".
        name = {each.term for each in phrase} if mention.is_name else {term}
        fitting = (
            g
            for own, g in homes[term][:20]
            if name <= own or own <= (name if g.term else stress.keys())
        )
        if (home := next(fitting, None)) is None:
            groups.append(home := Group([], term))
            homes[term].append((name, home))
        home.members.append(sample)
        details[sample] = mention.details
    return rest


def _by_details(group: Group, details: dict[ReadSample, Details]) -> Iterator[Group]:
    """A bare 5 joins "5 km" only if km is the one unit given. So too for each other detail."""
    in_order = sorted(group.members, key=lambda member: member.index)
    if len(different := {details[member] for member in in_order}) == 1:
        yield Group(in_order, group.term)
        return
    said = zip(*different, strict=True)
    disputed = [place for place, values in enumerate(said) if len(set(values) - {""}) > 1]
    for members in grouped(in_order, lambda s: tuple(details[s][place] for place in disputed)):
        yield group._replace(members=members)


def in_passing(group: Group, samples: Sequence[ReadSample]) -> float:
    """How far the unread replies outside `group` mention its answer. Each counts half at most."""
    members = set(group.members)
    others = [s.wording.stress for s in samples if s.reading.key is None and s not in members]
    read = [member.reading for member in group.members if member.reading.key is not None]
    terms = _stress(read[0]) if read and others else [group.term]
    return sum(max((stress.get(term, 0) for term in terms), default=0) for stress in others) / 2


def shared_phrase(group: Group) -> str | None:
    """The answer of unread replies: the phrase around their term, as far as most share it."""
    wordings: list[Wording] = [member.wording for member in group.members]
    is_shared_figure = len(wordings) > 1 and not isinstance(group.term, str)
    if group.term in (None, DENIAL) or not (
        is_shared_figure or any(w.is_factual for w in wordings)
    ):
        return None
    holders = Counter(term for wording in wordings for term in wording.stress)
    spellings: Counter[str] = Counter()
    for wording in wordings:
        mention, phrase = wording.phrase_around(group.term)
        rivals = (
            m.stress
            for m in wording.mentions
            if m.is_name and m.term not in {p.term for p in phrase}
        )
        if len(wordings) == 1 and max(rivals, default=0) > RIVAL_STRESS * mention.stress:
            return None  # With no other reply to go by, it is not clear which is the answer.
        kept = [place for place, m in enumerate(phrase) if 2 * holders[m.term] > len(wordings)]
        first, *others = phrase[kept[0] : kept[-1] + 1]
        # Unspaced scripts are mentioned in overlapping pairs of characters.
        spellings[
            first.text + "".join(m.gap + m.text if m.gap else m.text[1:] for m in others)
        ] += 1
    return max(spellings, key=lambda text: (spellings[text], len(text)))
