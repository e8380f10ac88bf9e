"""Guessing the base form of an English word without a tagger."""

from collections.abc import Iterator

_PARADIGMS = """
be am is are was were been being 'm 're; have has had having 've; do does did done doing;
go goes went gone going; not n't; will 'll; arise arose arisen; bear bore born borne; beat beaten;
become became; begin began begun; bend bent; bite bitten; bleed bled; blow blew blown;
break broke broken; breed bred; bring brought; build built; burn burnt; buy bought; catch caught;
choose chose chosen; come came; creep crept; deal dealt; die dying; dig dug; draw drew drawn;
drink drank drunk; drive drove driven; eat ate eaten; fall fell fallen; feed fed; feel felt;
fight fought; find found; flee fled; fly flew flown; forbid forbade forbidden;
forget forgot forgotten; forgive forgave forgiven; freeze froze frozen; get got gotten;
give gave given; grow grew grown; hang hung; hear heard; hide hid hidden; hold held; keep kept;
know knew known; lay laid; lead led; leave left; lend lent; lie lying lain; light lit; lose lost;
make made; mean meant; meet met; pay paid; ride rode ridden; ring rang rung; rise risen; run ran;
say said; see saw seen; seek sought; sell sold; send sent; shake shook shaken; shine shone;
shoot shot; show shown; shrink shrank shrunk; sing sang sung; sink sank sunk; sit sat;
slay slew slain; sleep slept; slide slid; speak spoke spoken; spend spent; spin spun;
spring sprang sprung; stand stood; steal stole stolen; stick stuck; strike struck;
swear swore sworn;
sweep swept; swim swam swum; swing swung; take took taken; teach taught; tear tore torn; tell told;
think thought; throw threw thrown; understand understood; wake woke woken; wear wore worn;
weave wove woven; weep wept; win won; withdraw withdrew withdrawn; write wrote written;
child children; foot feet; goose geese; knife knives; mouse mice; tooth teeth; wife wives
"""
IRREGULAR = {form: base for base, *forms in map(str.split, _PARADIGMS.split(";")) for form in forms}

# An ending, what replaces it, and the tag letters of the words that inflect this way.
_ENDINGS = (
    ("s", "", "nv"),
    ("ies", "y", "nv"),
    ("es", "", "nv"),
    ("ves", "f", "n"),
    ("men", "man", "n"),
    ("ied", "y", "v"),
    ("ed", "e", "v"),
    ("ed", "", "v"),
    ("ing", "e", "v"),
    ("ing", "", "v"),
    ("ier", "y", "j"),
    ("iest", "y", "j"),
    ("er", "e", "j"),
    ("er", "", "j"),
    ("est", "e", "j"),
    ("est", "", "j"),
)
_ANY_ENDING = tuple(ending for ending, _, _ in _ENDINGS)


def base_forms(word: str) -> Iterator[tuple[str, str]]:
    """What a lowercase word may be an inflection of, likeliest first, with the tag letters.

    Most guesses are no words at all: the caller checks them against a vocabulary.

    >>> [base for base, _ in base_forms("stopped")]
    ['stoppe', 'stopp', 'stop']
    """
    if word in IRREGULAR:
        yield IRREGULAR[word], "nv"
    for ending, replacement, letters in _ENDINGS if word.endswith(_ANY_ENDING) else ():
        if word.endswith(ending) and not word.endswith("ss"):
            base = word.removesuffix(ending) + replacement
            if len(base) > 2:
                yield base, letters
            if len(base) > 3 and base[-1] == base[-2] and not replacement:
                yield base[:-1], letters
