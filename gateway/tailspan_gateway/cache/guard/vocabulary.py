"""Everyday English words that mean the same, mean the opposite, or name a number, a time or a unit."""

import re
from functools import lru_cache

import Stemmer

from tailspan_gateway.cache.guard.grammar import IRREGULAR_PASTS, words

_STEMMER = Stemmer.Stemmer("english", 0)
_INFLECTION = re.compile(r"(?:ies|ied|ing|ed|es|(?<![su])s|e|y|(?<=at)ions?)$")
_BRITISH = re.compile(r"(?<=\w{3})(?:our(?=s?$|ite|ed|ing)|is(?=e[sd]?$|ing$|ation))|(?<=[tb])re(?=s?$)")
_AMERICAN = {"our": "or", "is": "iz", "re": "er"}


@lru_cache(8192)
def stem(word: str) -> str:
    """Joins the forms of one word, but not `employer` with `employee`, nor `universe` with `university`."""
    if not word.isalpha():
        return word
    word = _BRITISH.sub(lambda found: _AMERICAN[found[0]], IRREGULAR_PASTS.get(word, word))
    root: str = _STEMMER.stemWord(word)
    bare = _INFLECTION.sub("", word)
    bare = bare[:-1] if bare[-2:] == bare[-1:] * 2 else bare
    return bare if len(bare) > len(root) else root


_SYNONYMS = """
    change/modify/alter/edit/update/amend/adjust delete/remove/erase buy/purchase get/receive/obtain
    find/locate start/begin/commence end/finish fix/repair/resolve/solve/troubleshoot pick/choose/select
    create/make/generate show/display/appear see/view/check help/assist/assistance need/require/necessary
    cost/price/pricing fee/charge problem/issue/trouble/difficulty extra/additional think/believe
    allow/permit/let error/mistake wrong/incorrect correct/proper often/frequently big/large small/little
    fast/quick/rapid easy/simple hard/difficult cheap/inexpensive near/nearby nearest/closest biggest/largest
    fastest/quickest easiest/simplest bigger/larger faster/quicker maximum/max minimum/min
    enable/activate/activation disable/deactivate decline/reject/refuse/deny book/reserve booking/reservation
    cancel/cancellation/terminate verify/verification/confirm deliver/delivery arrive/arrival pay/payment
    use/utilize/usage connect/link install/installation setup/configure/configuration restart/reboot
    recover/retrieve/restore reply/respond answer/response recommend/suggest/recommendation/suggestion
    calculate/compute/calculation convert/conversion explain/explanation summarize/summary
    describe/description happen/occur increase/raise/boost decrease/reduce/lower improve/enhance prevent/avoid
    keep/retain try/attempt contact/reach include/contain renew/renewal expire/expiry/expiration
    register/enroll/enrol withdraw/withdrawal transfer/move refund/reimburse/reimbursement replace/replacement
    tip/advice benefit/advantage drawback/disadvantage/downside symptom/sign main/primary/major kind/type/sort
    app/application info/information/detail photo/picture/image movie/film car/automobile/vehicle
    phone/telephone/cellphone/smartphone tv/television pc/computer shop/store child/kid/children
    doctor/physician medicine/medication parcel/package bag/baggage/luggage trip/journey holiday/vacation
    abroad/overseas/internationally home/house item/product staff/employee company/firm boss/manager
    person/people someone/somebody/anyone/anybody something/anything everyone/everybody site/website
    ad/advert/advertisement fridge/refrigerator bike/bicycle math/maths/mathematics license/licence gray/grey
    program/programme catalog/catalogue tire/tyre not/no/never dollar/$/usd euro/€/eur pound/£/gbp yen/¥/jpy
    percent/percentage/% plus/+ times/× kilometer/km kilogram/kg/kilo centimeter/cm millimeter/mm
    milliliter/ml lb/lbs ounce/oz foot/feet/ft hour/hr/hrs minute/mins second/secs gigabyte/gb megabyte/mb
    terabyte/tb january/jan february/feb august/aug september/sep/sept october/oct november/nov december/dec
"""
_GROUPS = [group.split("/") for group in _SYNONYMS.split()]
_SAME = {stem(word): stem(group[0]) for group in _GROUPS for word in group}


def meaning(word: str) -> str:
    root = stem(word)
    return _SAME.get(root, root)


def meanings(text: str) -> frozenset[str]:
    return frozenset(map(meaning, text.split()))


_OPPOSITES = """
    enable/disable increase/decrease add/delete create/delete open/close start/stop start/end buy/sell
    send/get deposit/withdraw import/export upload/download upgrade/downgrade login/logout before/after
    early/late above/below over/under more/less more/fewer most/least maximum/minimum high/low
    highest/lowest higher/lower best/worst better/worse good/bad big/small biggest/smallest long/short
    longest/shortest fast/slow hot/cold cheap/expensive cheapest/priciest first/last next/previous
    next/last old/new oldest/newest left/right up/down north/south east/west accept/decline
    approve/decline allow/block include/exclude win/lose gain/lose lend/borrow arrive/depart arrive/leave
    join/leave show/hide push/pull encrypt/decrypt encode/decode inside/outside indoor/outdoor
    internal/external inbound/outbound incoming/outgoing public/private domestic/international
    online/offline credit/debit true/false correct/wrong pass/fail succeed/fail benefit/drawback pro/con
    positive/negative profit/loss male/female man/woman adult/child pause/resume book/cancel renew/cancel
    input/output ascending/descending plus/minus multiply/divide safe/dangerous
"""
_PAIRS = [tuple(map(meaning, pair.split("/"))) for pair in words(_OPPOSITES)]
_OPPOSITE = {one: frozenset(other for first, other in _PAIRS if first == one) for one, _ in _PAIRS}
_NEGATING_PREFIXES = ("un", "dis", "de", "non", "in", "im", "il", "ir", "anti")


def opposites(word: str) -> frozenset[str]:
    """Each pair is known from one side only."""
    return _OPPOSITE.get(word, frozenset()).union(prefix + word for prefix in _NEGATING_PREFIXES)


NEGATIONS = frozenset(map(meaning, words("not without none nothing nobody neither nor except unless")))

SMALL_WORDS = NEGATIONS.union(
    map(
        meaning,
        words(
            "he she him her his all every each both either only must should out off up down over under "
            "above below before after until since from between within during against than more less most "
            "least again already"
        ),
    )
)

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBERS = (
    {word: str(value) for value, word in enumerate([*_SMALL.split(), "seventeen", "eighteen", "nineteen"])}
    | {word: str(20 + 10 * place) for place, word in enumerate(_TENS.split())}
    | {"1st": "first", "2nd": "second", "3rd": "third"}
)
QUANTITIES = frozenset(
    map(meaning, words("hundred thousand million billion dozen half quarter third once twice thrice"))
)
DATES = frozenset(
    map(
        meaning,
        words(
            "monday tuesday wednesday thursday friday saturday sunday january february march april june july "
            "august september october november december today tomorrow yesterday tonight weekend weekday "
            "morning afternoon noon midnight night spring summer autumn winter pm"
        ),
    )
)
AMOUNTS = meanings("much many long often early late far soon fast")
PERIODS = frozenset(map(meaning, words("second minute hour day week month year")))
UNITS = frozenset(
    map(
        meaning,
        words(
            "dollar euro pound yen cent percent kilometer meter centimeter millimeter mile yard foot inch "
            "kilogram gram mg lb ounce ton liter milliliter gallon pint cup teaspoon tablespoon celsius "
            "fahrenheit kelvin gigabyte megabyte terabyte kb mph kph watt volt"
        ),
    )
)
# With a capital, each of these is something else.
CAPITONYMS = words(
    "polish turkey china chile apple amazon jaguar mercury shell target bill nice reading rust swift"
)
SAYING = meanings("say tell")
