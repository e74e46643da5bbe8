import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailspan_core.config.edge import PII_KINDS
from tailspan_gateway.edge import pii

FOUND = {
    "Write to first.last+tag@mail.example.co.uk.": "Write to [EMAIL].",
    "'o'neil@example.com'": "'[EMAIL]'",
    "josé@exämple.org": "[EMAIL]",
    "Card 4111 1111 1111 1111, thanks": "Card [CARD], thanks",
    "4111-1111-1111-1111 or 378282246310005": "[CARD] or [CARD]",
    "4111 1111 1111 1111 12/29": "[CARD] 12/29",
    "4111111111111111 5555555555554444": "[CARD] [CARD]",
    "卡号4111111111111111谢谢": "卡号[CARD]谢谢",
    "IBAN GB82 WEST 1234 5698 7654 32 please": "IBAN [IBAN] please",
    "BE68 5390 0754 7034 from here": "[IBAN] from here",
    "de89370400440532013000": "[IBAN]",
    "SSN 123-45-6789.": "SSN [SSN].",
    "Call +44 20 7946 0958 or (212) 555-0123 or 212.555.0123": "Call [PHONE] or [PHONE] or [PHONE]",
    "Ring 020 7946 0958 or +12125550123": "Ring [PHONE] or [PHONE]",
    "From 192.0.2.44:8080.": "From [IP]:8080.",
}
HARMLESS = [
    "Order 4111 1111 1111 1112 shipped",
    "On 2026-03-01 at 14:30:00 we paid 1,234,567.89",
    "Version 1.2.3.4.5 and 999.1.1.1",
    "pi is 3.4111111111111111",
    "Timestamp 1772375400000, ticket 000-12-3456",
    "@mention, user@host and pkg@1.2.3",
    "GB00 WEST 1234 5698 7654 32",
]


def redacted(text, kinds=PII_KINDS):
    return pii.redact(text, pii.find(text, kinds))


@pytest.mark.parametrize("text", FOUND)
def test_personal_data_is_replaced_by_its_kind(text):
    assert redacted(text) == FOUND[text]


@pytest.mark.parametrize("text", HARMLESS)
def test_other_numbers_are_left_alone(text):
    assert redacted(text) == text


def test_only_the_kinds_asked_for_are_found():
    assert redacted("a@example.com 192.0.2.1", ["ip"]) == "a@example.com [IP]"


def test_tool_arguments_stay_valid_json():
    arguments = json.dumps({"to": "list:\na@example.com\t4111111111111111"})
    assert json.loads(redacted(arguments)) == {"to": "list:\n[EMAIL]\t[CARD]"}


@given(st.sampled_from(list(FOUND)), st.integers(4030, 4100))
def test_a_value_is_found_wherever_a_long_text_is_cut(text, offset):
    assert redacted("\n" * offset + text + "\n" * 600).strip() == FOUND[text]
