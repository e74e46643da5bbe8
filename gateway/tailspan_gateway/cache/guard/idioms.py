"""Set phrases, short forms and phrasal verbs, each read as the plain word that it stands for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tailspan_gateway.cache.guard import grammar
from tailspan_gateway.cache.guard.vocabulary import stem

_SET_PHRASES = """
    can_u>can_you could_u>could_you do_u>do_you would_u>would_you will_u>will_you thank_u>thank_you
    r_u>are_you are_u>are_you ur>your what_r>what_are how_r>how_are where_r>where_are why_r>why_are
    thru>through til>until till>until tho> recieve>receive adress>address seperate>separate b4>before
    abt>about btwn>between bc>because cuz>because ppl>people whilst>while upon>on toward>towards amongst>among
    in_order_to>to so_that_i_can>to so_i_can>to so_as_to>to prior_to>before ahead_of>before due_to>because_of
    owing_to>because_of even_though>although as_well_as>and along_with>with together_with>with
    rather_than>instead_of in_place_of>instead_of other_than>besides apart_from>besides aside_from>besides
    every_time>whenever each_time>whenever any_time_i>whenever_i as_soon_as>once in_case>if in_the_event_of>if
    by_means_of>using by_using>using with_the_help_of>using in_terms_of>regarding with_regard_to>regarding
    close_to>near next_to>beside inside_of>inside outside_of>outside off_of>off made_out_of>made_from
    made_of>made_from all_of>all both_of>both compared_to>vs compared_with>vs no_longer>not_anymore
    any_more>anymore any_longer>anymore no_one>nobody all_about>about one_another>mutually each_other>mutually
    a_few>several a_couple_of>several a_little>somewhat a_bit>somewhat a_lot_of>lots lots_of>lots a_lot>lots
    two_times>twice 2_times>twice 1_time>once more_than_one>multiple right_now>now at_the_moment>now
    these_days>nowadays right_away>immediately straight_away>immediately at_the_same_time>simultaneously
    at_once>simultaneously all_the_time>constantly all_the_way>completely by_myself>myself by_itself>itself
    free_of_charge>free ahead_of_time>beforehand step_by_step>stepwise around_the_world>worldwide
    in_simple_terms>simply_put in_simple_words>simply_put in_plain_english>simply_put
    in_plain_language>simply_put in_plain_terms>simply_put in_simple_language>simply_put
    in_layman_'s_terms>simply_put daily>per_day annual>per_year annually>per_year per_annum>per_year
    nightly>per_night per_cent>percent more_quickly>faster more_slowly>slower least_expensive>cheapest
    less_expensive>cheaper point_of_view>perspective known_as>called regarded_as>considered
    referred_to_as>called customer_service>support customer_support>support customer_care>support
    mobile_phone>phone cell_phone>phone opening_times>opening_hours business_hours>opening_hours
    operating_hours>opening_hours hours_of_operation>opening_hours money_back>refund text_message>text
    hard_disk>hard_drive air_conditioner>ac air_conditioning>ac two_factor_authentication>2fa
    2_factor_authentication>2fa artificial_intelligence>ai machine_learning>ml operating_system>os
    date_of_birth>birthdate pros_and_cons>advantages_and_disadvantages signs_and_symptoms>symptoms
    pay_raise>raise pay_rise>raise united_states_of_america>usa united_states>usa united_kingdom>uk
    european_union>eu world_war_ii>ww2 world_war_2>ww2 second_world_war>ww2 wwii>ww2 world_war_i>ww1
    world_war_1>ww1 first_world_war>ww1 wwi>ww1 microsoft_excel>excel ms_excel>excel microsoft_word>word
    ms_word>word microsoft_teams>teams ms_teams>teams microsoft_outlook>outlook google_chrome>chrome
    adobe_photoshop>photoshop visual_studio_code>vscode vs_code>vscode e_mail>email e_mails>emails wi_fi>wifi
    web_site>website shipping>delivery the_following>this résumé>resume café>cafe most_recent>latest
    someone_else>another_person somebody_else>another_person any_time>anytime at_any_time>anytime
    in_what_way>how in_what_ways>how at_what_point>when on_what_date>when not_available>unavailable over_to>to
    similar_to>like vacuum_cleaner>vacuum academy_awards>oscars all_night_long>all_night all_day_long>all_day
    more_healthy>healthier more_easily>easier less_healthy>unhealthier academy_award>oscar fourth>4th
    fifth>5th sixth>6th seventh>7th eighth>8th ninth>9th tenth>10th eleventh>11th twelfth>12th thirteenth>13th
    fourteenth>14th fifteenth>15th sixteenth>16th seventeenth>17th eighteenth>18th nineteenth>19th
    twentieth>20th underneath>below in_addition_to>and curly_brackets>curly_braces thanks_in_advance>thanks
    thank_you_in_advance>thanks by_any_chance> of_all_time>ever one_more>another in_front_of>infront_of
    on_top_of>atop regular_expression>regex usb_stick>usb_drive squared>power2 cubed>power3 once_every>every
    in_between>between in_charge_of>responsible_for in_favour_of>favoring in_favor_of>favoring
    in_support_of>favoring auto_insurance>car_insurance 60_minutes>1_hour
    an_infinite_number_of>infinitely_many at_the_time_of>during coming_out_of>coming_from
    comes_out_of>comes_from younger_than>under older_than>over yr>year yrs>years everyday_life>per_day_life
    on_a_daily_basis>per_day on_a_weekly_basis>weekly on_a_monthly_basis>monthly on_a_regular_basis>regularly
    world_war_one>ww1 world_war_two>ww2 at_some_point>ever diffrence>difference lenght>length
    enviroment>environment definately>definitely occured>occurred calender>calendar wich>which becuase>because
    recomend>recommend accomodation>accommodation jewellery>jewelry 401_(_k_)>401k zip_code>zipcode
    postal_code>postcode covered_under>covered_by half_a>1/2 half_an>1/2
"""
# Before a noun these are something else: `in general relativity`, `on my own website`.
_ADVERBIALS = """
    at_all> in_total> by_accident>accidentally by_mistake>accidentally on_purpose>deliberately
    by_hand>manually on_my_own>myself on_its_own>itself for_free>free for_good>permanently
    in_advance>beforehand at_present>now on_average>average in_general>generally in_detail>detailed
    on_board>aboard
"""
# The first word may take any of its forms. A `+` lets the object come before the particle.
_PHRASAL_VERBS = """
    turn+on>enable switch+on>enable turn+off>disable switch+off>disable shut+down>shutdown log_in>login
    sign_in>login log_on>login log_into>login_to sign_into>login_to log+out>logout sign+out>logout
    log_off>logout sign+up>register set+up>setup back+up>backup top+up>topup look+up>lookup pick+up>pickup
    get_in_touch_with>contact get_in_contact_with>contact reach_out_to>contact get_hold_of>contact
    speak_with>talk_to talk_with>talk_to chat_to>talk_to chat_with>talk_to ship_to>deliver_to
    get_rid_of>delete get_access_to>access leave+behind>leave figure_out>determine find_out>find
    show_up>appear turn_up>appear fill+in>fill fill+out>fill come_up_with>suggest think_up>suggest
    think_of>suggest put_together>create take_place>happen round+off>round pass_away>die deal_with>handle
    cope_with>handle go_up>rise go_down>fall throw_up>vomit throw+away>discard throw+out>discard
    hook+up>connect get_started_with>start get_started>start come_back>return send+back>return pay+back>repay
    carry_out>perform lead_to>cause result_in>cause bring_about>cause give_up>quit cut_down_on>reduce
    cut_back_on>reduce get_over>overcome look_after>tend take_care_of>tend care_for>tend look_for>seek
    search_for>seek ask_for>request hold_on_to>keep sum_up>summarize make_sure>ensure turn_into>become_into
    turn_out>become come_out>release end_up>go work_out>calculate come_down>fall get_better>improve
    go_back>return take+out>remove hang+up>hang freeze_up>freeze swap+out>swap look_out_for>seek
    go_over>exceed appeal_against>appeal go_well>go come_from>originate_from eat+up>eat fix+up>fix
    lock+up>lock cut+up>cut chop+up>chop mix+up>confuse wrap+up>finish try+out>try test+out>test help+out>help
    send+out>send sort+out>fix wash+out>wash rinse+out>rinse warm+up>warmup meet_up>meet use+up>exhaust
    write+down>record turn+into>convert_into speed+up>accelerate consist_of>contain count_as>considered
    qualify_for>eligible_for go_to_sleep>sleep go_bad>spoil go_off>go_off get_into>enter go_into>enter
    come_into>enter open+up>open print+out>print clean+up>clean clean+out>clean patch+up>patch zip+up>zip
    start+up>start boot_up>boot calm+down>calm write+up>write list_out>list check_up_on>check heat+up>heat
    cool+down>cool slow+down>slow save_up>save build_up>build clear+out>clear split+up>split free+up>free
    tidy+up>tidy make_use_of>use keep_track_of>track keep_on>keep take_part_in>participate_in
    make_a_complaint>complain file_a_complaint>complain submit_a_complaint>complain lodge_a_complaint>complain
    qualify_as>considered make_a_bed>makebed make_the_bed>makebed make_my_bed>makebed make_sense>makesense
    make_room>makeroom make_time>maketime make_friends>befriend share_a_border_with>border pay+out>pay
    squat_down>squat wipe+out>eliminate take_on>take trade+in>tradein negotiate_for>negotiate dry+out>dry
    empty+out>empty spread+out>spread plan+out>plan map+out>plan sketch+out>sketch type+out>type
    write+out>write finish+up>finish finish+off>finish start_off>start start_out>start tighten+up>tighten
    loosen+up>loosen thicken+up>thicken brighten+up>brighten freshen+up>freshen sum_up_to>sum_to
    add_up_to>sum_to charge+up>charge connect+up>connect link+up>link divide+up>divide double_check>check
    read_up_on>read_about cool_off>cool thaw+out>thaw hand+in>submit call+off>cancel put+off>postpone
    put_up_with>tolerate slim_down>slim quiet_down>quiet note+down>record jot+down>record track+down>find
    get_along_with>get_on_with get_ready_for>prepare_for keep_an_eye_on>monitor take_a_look_at>look_at
    have_a_look_at>look_at make_a_payment_on>pay carry+over>carryover roll+over>rollover take+apart>dismantle
    wake_up>wake measure_up>measure break_off>snap_off make_a_claim>claim file_a_claim>claim
    submit_a_claim>claim make_a_reservation>make_a_booking
"""
_LONGEST_OBJECT = 5


class Word(NamedTuple):
    text: str
    written: str  # the word whose ending shows its tense or number


class _Idiom(NamedTuple):
    rest: list[str]
    separable: bool
    plain: list[str]


def _by_first_word(table: str, *, inflected: bool) -> dict[str, list[_Idiom]]:
    idioms = defaultdict(list)
    for phrase, plain in (entry.split(">") for entry in table.split()):
        first, *rest = phrase.replace("+", "_").split("_")
        idiom = _Idiom(rest, "+" in phrase, plain.replace("_", " ").split())
        idioms[stem(first) if inflected else first].append(idiom)
    return {first: sorted(own, key=lambda idiom: -len(idiom.rest)) for first, own in idioms.items()}


_PHRASES = _by_first_word(_SET_PHRASES, inflected=False)
_CLOSING_PHRASES = _by_first_word(_ADVERBIALS, inflected=False)
_NOT_NOUNS = grammar.FORM_WORDS.union(
    grammar.BREAKS, grammar.CONJUNCTIONS, grammar.QUESTION_WORDS, ("my", "without", "before", "after")
)
_VERBS = _by_first_word(_PHRASAL_VERBS, inflected=True)


def without_set_phrases(words: list[str]) -> list[str]:
    return [word.text for word in _replaced(words, [_phrases_at(words, at) for at in range(len(words))])]


def _phrases_at(words: list[str], start: int) -> list[_Idiom]:
    return _PHRASES.get(words[start], []) + [
        idiom
        for idiom in _CLOSING_PHRASES.get(words[start], ())
        if _NOT_NOUNS.issuperset(words[(end := start + 1 + len(idiom.rest)) : end + 1])
    ]


def without_phrasal_verbs(words: list[str]) -> list[Word]:
    return list(_replaced(words, [_VERBS.get(stem(word)) for word in words]))


def _replaced(words: list[str], idioms: Sequence[list[_Idiom] | None]) -> Iterator[Word]:
    left: list[str | None] = list(words)
    for start, word in enumerate(left):
        if word is None:
            continue
        for idiom in idioms[start] or ():
            if (at := _place_of_rest(idiom, words, start + 1)) is not None:
                left[at : at + len(idiom.rest)] = [None] * len(idiom.rest)
                yield from (Word(plain, word) for plain in idiom.plain[:1])
                if at > start + 1 and idiom.plain[1:]:
                    left[at] = idiom.plain[1]
                else:
                    yield from (Word(plain, plain) for plain in idiom.plain[1:])
                break
        else:
            yield Word(word, word)


def _place_of_rest(idiom: _Idiom, words: list[str], start: int) -> int | None:
    if words[start : start + len(idiom.rest)] == idiom.rest:
        return start
    for at in range(start, min(start + _LONGEST_OBJECT + 1, len(words))) if idiom.separable else ():
        if words[at] == idiom.rest[0]:
            following = words[at + 1] if at + 1 < len(words) else "."
            ends = (
                following in grammar.BREAKS or following in grammar.ROLES or following in grammar.CONJUNCTIONS
            )
            if following == "of":
                return None
            return at if ends or words[at] not in ("on", "in", "off", "behind") else None
        if words[at] in grammar.BREAKS or words[at] in grammar.ROLES or words[at] in ("off", "but"):
            break
    return None
