"""Facts and texts that the tests of several subjects share."""

from itertools import product

from hypothesis import strategies as st

WHO = "Brother Neighbour Colleague Cousin Landlord"
DOES = "owns collects repairs paints sells borrows draws hides rents wants"
WHAT = "bicycles stamps clocks boats maps radios chairs kites lamps tents"
FILLER = [" ".join(words) for words in product(WHO.split(), DOES.split(), WHAT.split())]


def buried(*wanted):
    """In the middle of many others, where no order of storing or of age would find them."""
    return [*FILLER[:250], *wanted, *FILLER[250:]]


DISHES = ["satay", "ramen", "paella", "tacos", "risotto", "falafel", "goulash", "pho", "gnocchi"]
OCCASIONS = ["for dinner", "at lunch", "in winter", "with guests", "after films"]
MEALS = [
    f"{verb} {dish} {when}"
    for verb, dish, when in product(
        ["Likes", "Cooks", "Orders", "Shares", "Reheats"],
        DISHES,
        [*(f"on {day}days" for day in ("Mon", "Tues", "Fri", "Sun")), *OCCASIONS],
    )
]


VOCABULARY = (
    "Kazan kazan's KAZAN Казани казанский кошек кошка Ёлка елки jhabite habite été ete Éléa elea "
    "85,000 85k 85 000 thousand 85000 2025-03-01 20250301 上海 海 Will will dying die allergic "
    "allergy ﬁsh fish Straße strasse الكتاب كتاب ² 🐝 . ( covid19 covid ０ ８５０００"
)
TEXTS = st.lists(st.sampled_from(VOCABULARY.split()), min_size=1, max_size=4).map(" ".join)


WARNING = "i got a warning at work today."
