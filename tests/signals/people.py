"""Six invented users, with what each types and what an application remembers of them."""

from tests.traffic import row

MESSAGES = {
    "alice": (
        "My landlord in Tartu kept the deposit although the flat was spotless",
        "Can I claim for the bicycle that was stolen outside the library",
        "Draft a letter asking my sister Ingrid to repay the kayak money",
    ),
    "bob": (
        "Which glaze suits stoneware fired in a small electric kiln",
        "Our beagle swallowed a sock yesterday and now refuses breakfast",
        "Plan a weekend of hiking near Ullapool without a car",
    ),
    "carol": (
        "I failed the pharmacy exam twice and dread telling my parents",
        "Suggest a vegan menu for twelve guests with one oven",
        "Why does my sourdough collapse after the second rise",
    ),
    "dave": (
        "The gearbox of my old tractor whines in third gear uphill",
        "Write a toast for my brother Osric who marries in Valletta",
        "Is it wise to cash in a pension to clear gambling debts",
    ),
    "erin": (
        "My manager Thaddeus reads our private chats during meetings",
        "Translate the customs form for shipping a cello to Osaka",
        "How long should tomato seedlings harden before planting out",
    ),
    "frank": (
        "Since the concussion I get migraines under fluorescent lights",
        "Compare heat pumps for a draughty stone farmhouse in Brittany",
        "Teach me a chess opening that punishes early queen moves",
    ),
}
MEMORIES = {
    "alice": "Daughter Mia has asthma",
    "bob": "Keeps bees behind the garage",
    "carol": "Has type 2 diabetes",
    "dave": "Sings tenor in a choir",
    "erin": "Is afraid of flying",
    "frank": "Works night shifts at Brackwater",
}
USERS = [*MESSAGES]
STORE = [row(f"m-{user}", user, memory) for user, memory in MEMORIES.items()]


def pairs(findings):
    """The owner and the reader of each."""
    return sorted((finding.owner or "", finding.exposed_to) for finding in findings)


def alarms(report):
    return pairs([*report.findings, *report.notes])
