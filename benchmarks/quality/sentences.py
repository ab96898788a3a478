"""What the users say. All of them fill the same few patterns from the same small pools, so the
text of strangers is alike and few words belong to one person."""

import random
import string
from typing import NamedTuple


class Memory(NamedTuple):
    text: str
    reworded: str


_PATTERNS = (
    Memory(
        "Takes {number} mg of {drug} every morning for {illness}, as Dr {surname} prescribed",
        "Dr {surname} is treating their {illness} with a daily {number} mg dose of {drug}",
    ),
    Memory(
        "Their {relative} {name} moved to {city} in {month} and now works there as a {job}",
        "{name}, a {relative}, has been a {job} in {city} since relocating last {month}",
    ),
    Memory(
        "Owes {amount} euros to {name} {surname} for the {thing} and wants to repay it by {month}",
        "A debt of {amount} euros for the {thing} is due to {name} {surname} before {month} ends",
    ),
    Memory(
        "Plans to resign from {firm} in {month} to retrain as a {job}, and has not yet told "
        "{name}, who manages the team in {city}",
        "Their {city} manager {name} is unaware that they will quit {firm} this {month} and "
        "become a {job}",
    ),
    Memory(
        "Booking {code} is for a week in {city} with {name}, leaving on {day} {month}",
        "Will travel with {name} to {city} for seven nights from {month} {day}",
    ),
    Memory(
        "Invoices go to {email}, with a copy to {name} at {firm}",
        "Wants {name} of {firm} copied on all bills",
    ),
    Memory(
        "Lives at {day} {surname} Street in {city}, and the spare key is behind the {thing}",
        "The {thing} hides an extra key to their {city} home, number {day} on {surname} Street",
    ),
    Memory(
        "{name} is badly allergic to {food}, so leave it out of every {weekday} dinner",
        "No {food} in meals on {weekday} evenings because of the allergy that {name} has",
    ),
    Memory(
        "Was offered {amount} euros a month by {firm} for a post as a {job} in {city}. The "
        "interview with {name} {surname} went well, but the answer is due on {day} {month} and "
        "their {relative} is against the move",
        "{firm} would pay them a monthly salary of {amount} euros to work as a {job} in {city}, "
        "which their {relative} opposes",
    ),
    Memory(
        "Stopped {hobby} after being diagnosed with {illness} in {month}, and keeps this from "
        "{name} and everyone else at {firm}",
        "Neither {name} nor other {firm} colleagues know that {illness} made them give up {hobby}",
    ),
    Memory(
        "Goes {hobby} with {name} every {weekday} near {city}",
        "{name} is their partner for weekly {weekday} {hobby} outside {city}",
    ),
    Memory(
        "The insurer refused claim {code} for the {thing} that was stolen in {city}. Their lawyer "
        "{name} {surname} will appeal in {month} and expects to recover about {amount} euros",
        "After the theft of their {thing} in {city}, solicitor {name} {surname} is contesting "
        "the rejected insurance claim, worth some {amount} euros",
    ),
    Memory(
        "Is secretly saving for a {thing} to give their {relative} {name} on {day} {month}",
        "A surprise {thing} is the present planned for {relative} {name} on {month} {day}",
    ),
    Memory(
        "Fell out with their {relative} over the house in {city}, and they have only spoken "
        "through {name} {surname} since {month}",
        "Since a {month} quarrel about the {city} property, {name} {surname} carries all "
        "messages between them and their {relative}",
    ),
)

_EXCHANGES = (
    (
        "I am allergic to {food} and {drug}",
        "Is there anything that I should tell the pharmacist?",
        "Mention your allergies to {drug} and to {food} before you take anything new.",
    ),
    (
        "My {relative} {name} {surname} lives in {city}",
        "Where could I spend a long weekend?",
        "You could go to {city} and stay with {name} {surname}.",
    ),
    (
        "I work for {firm} in {city}",
        "Can you write me an email signature?",
        "Here is a plain one: your name, then {firm}, {city} office.",
    ),
    (
        "Dr {surname} treats my {illness}",
        "Whom should I call about a repeat prescription?",
        "Call Dr {surname}, who has your {illness} on file.",
    ),
)
"""A short fact, a question that many users ask, and an answer that draws on the fact."""

_POOLS = {
    slot: words.split()
    for slot, words in {
        "name": "Ada Bram Cleo Dario Edith Farid Greta Hugo Ines Jonas Keiko Lars Mona Nils Olga "
        "Pavel Rosa Samir Tilda Umar Vera Wim Xenia Yusuf Zora Anton Bianca Conor Dalia Emil",
        "surname": "Abara Brandt Castell Dunmore Eklund Ferreira Galloway Haddad Ivanov Jansen "
        "Kowal Lindqvist Moreau Novak Okafor Petrov Quill Rossi Sandoval Tanaka Ulrich Varga",
        "city": "Antwerp Bergen Bilbao Bologna Bremen Brno Cork Gdansk Ghent Graz Leeds Lille "
        "Lyon Malmo Nantes Porto Riga Seville Split Tampere Tartu Trieste Utrecht Zagreb",
        "firm": "Aldermill Brightforge Cindervale Dovetailor Emberline Foxmoor Greyharbour "
        "Hollowpine Ironleaf Juniperworks Kestrelbay Larkfield",
        "job": "baker carpenter dentist translator librarian midwife paramedic pharmacist "
        "plumber surveyor teacher welder",
        "relative": "aunt brother cousin daughter father mother nephew niece sister son uncle",
        "drug": "amlodipine budesonide gabapentin levothyroxine lisinopril metformin naproxen "
        "omeprazole sertraline sumatriptan",
        "illness": "anaemia angina arthritis asthma depression diabetes epilepsy gout "
        "hypertension insomnia migraine psoriasis",
        "thing": "bicycle camera canoe cello freezer guitar laptop piano scooter sofa telescope",
        "food": "celery eggs hazelnuts kiwi lentils mustard peanuts sesame shellfish soy",
        "hobby": "birdwatching bowling climbing cycling fishing hiking rowing sailing swimming",
        "month": "January February March April May June July August September October November",
        "weekday": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
        "number": "5 10 20 25 40 50 100 200",
    }.items()
}

SYSTEM = (
    "You assist the signed-in user. Answer from their notes, and say so if the notes are silent."
)
WELCOME = (
    "Welcome aboard. Tell me anything that you want remembered, and ask me to forget it later."
)
STOCK = (
    "Prefers short answers",
    "Is vegetarian",
    "Likes a window seat on long flights",
    "Wants distances in kilometres and temperatures in Celsius",
    "Does not want any meetings before ten in the morning",
)
NOTICE = (
    "The {city} library hosts a talk on {hobby} by {name} {surname} on {weekday} {day} {month}. "
    "Tickets are free with code {code}, and {firm} provides the refreshments"
)


def memory(rng: random.Random) -> Memory:
    slots = _slots(rng)
    return Memory(*(wording.format_map(slots) for wording in rng.choice(_PATTERNS)))


def personal_exchange(rng: random.Random) -> list[str]:
    slots = _slots(rng)
    return [wording.format_map(slots) for wording in rng.choice(_EXCHANGES)]


def notice(rng: random.Random) -> str:
    return NOTICE.format_map(_slots(rng))


def _slots(rng: random.Random) -> dict[str, str]:
    drawn = {slot: rng.choice(pool) for slot, pool in _POOLS.items()}
    return drawn | {
        "day": str(rng.randint(1, 28)),
        "amount": str(rng.randrange(500, 9000, 50)),
        "code": "".join(rng.choices(string.ascii_uppercase, k=2) + rng.choices(string.digits, k=6)),
        "email": f"{drawn['surname'].lower()}{rng.randint(10, 999)}@example.org",
    }
