"""What the demo's users ask and what its provider answers. All of it is model-written."""

import random
from typing import NamedTuple


class _Topic(NamedTuple):
    answer: str
    wordings: tuple[str, ...]


def _topic(answer: str, wordings: str) -> _Topic:
    return _Topic(answer, tuple(wordings.split("|")))


_TOPICS = (
    _topic(
        "Choose Forgot password on the sign-in page, and we will email you a link to set a new password.",
        "how do I reset my password|I forgot my password, what should I do|how can I recover a lost password"
        "|what are the steps to reset a password|I need a password reset",
    ),
    _topic(
        "Open Orders, pick the parcel and choose Track. The carrier updates its position every few hours.",
        "where is my parcel|how do I track my parcel|how can I follow my delivery"
        "|is there tracking for my package|where can I see my delivery status",
    ),
    _topic(
        "Print the prepaid label under Returns, pack the item and drop it at any post office within a month.",
        "how do I return an item|what is your returns policy|I want to send a product back"
        "|how can I return something I bought|what are the steps for returning a purchase",
    ),
    _topic(
        "A refund reaches your original payment method about five working days after we approve it.",
        "how long does a refund take|when will I get my refund|how soon are refunds paid"
        "|how long until my money is refunded|what is the waiting time for a refund",
    ),
    _topic(
        "We take credit and debit cards, bank transfers and gift vouchers at checkout.",
        "which payment methods do you accept|how can I pay|what ways to pay are there"
        "|what payment options are available|which kinds of payment can I use",
    ),
    _topic(
        "Go to Settings, then Subscription, and choose Cancel. You keep access until the paid period ends.",
        "how do I cancel my subscription|I want to end my subscription|how can I stop my membership"
        "|where do I cancel my plan|what are the steps to cancel a subscription",
    ),
    _topic(
        "Edit your saved addresses under Profile. Orders that have left the warehouse keep the old address.",
        "how do I change my address|I moved and need to update my address|where is my shipping address set"
        "|how can I update my delivery address|I want to change the address on my profile",
    ),
    _topic(
        "Every invoice is under Billing as a PDF, ready to download as soon as the payment clears.",
        "where can I find my invoice|how do I download an invoice|I need a copy of my invoice"
        "|how can I get an invoice for my purchase|where are my invoices kept",
    ),
    _topic(
        "All products carry a two-year warranty that covers manufacturing faults, with free repair.",
        "how long is the warranty|what does the warranty cover|do your products have a warranty"
        "|what warranty comes with a product|is there a guarantee on what I buy",
    ),
    _topic(
        "Our support team answers by live chat and by phone on weekdays, during office hours.",
        "how do I contact support|how can I reach customer service|I want to talk to a person"
        "|what is the best way to contact your team|how do I get in touch with support",
    ),
    _topic(
        "Type the code into the Voucher box in your basket, and the discount appears before you pay.",
        "how do I use a discount code|where do I enter a promo code|how can I redeem a coupon"
        "|how do I apply a voucher|where does my discount code go",
    ),
    _topic(
        "Choose Delete account under Privacy. We erase your personal data for good after you confirm.",
        "how do I delete my account|I want to close my account|how can I remove my account"
        "|what are the steps to delete an account|where can I close my account",
    ),
)
_OPENINGS = ("", "", "Hi, ", "Hello, ", "Hey, ", "Quick question: ", "Sorry, ", "Please help, ", "Hi there, ")
_ENDINGS = ("?", "?", "", ", please?", "? Thanks.", "? Thank you.", "? Thanks a lot!", "??")
_ANSWER_ENDINGS = ("", " I hope that helps.", " Let me know if you need more.")

_SMALL_TALK = ("Hello!", "Thanks, that helped.", "Good morning", "Hi, how are you?", "Okay, goodbye.")
_HARD_QUESTIONS = (
    "Compare leasing and buying a fleet of vans over five years, and recommend one with your reasoning.",
    "Design a plan to move our orders database to a new region with no downtime, and explain the risks.",
    "Our returns doubled after a redesign. Work through the likely causes and how to test each one.",
)


def support_question(rng: random.Random) -> str:
    text = rng.choice(_OPENINGS) + rng.choice(rng.choice(_TOPICS).wordings) + rng.choice(_ENDINGS)
    return text[0].upper() + text[1:]


def any_question(rng: random.Random) -> str:
    kinds = (rng.choice(_SMALL_TALK), support_question(rng), rng.choice(_HARD_QUESTIONS))
    return rng.choices(kinds, weights=(3, 5, 2))[0]


def answer_to(question: str, rng: random.Random) -> str:
    asked = question.lower()
    for topic in _TOPICS:
        if any(wording.lower() in asked for wording in topic.wordings):
            return topic.answer + rng.choice(_ANSWER_ENDINGS)
    return "This reply comes from the demo's simulated provider, which only knows a small shop's help pages."
