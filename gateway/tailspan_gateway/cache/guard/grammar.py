"""The closed classes of English: the words that carry a sentence's form, and the ways to say one thing."""

import re
from typing import Any


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DETERMINERS = words("a an the any some this that these those its")
AUXILIARIES = words("am is are was were do does did have has had will would can could may might shall")
FILLERS = words(
    "be been being it there to please pls plz kindly thanks hi hello hey ok okay so just really actually "
    "exactly currently basically simply possibly maybe perhaps usually typically normally generally still "
    "yet also then myself anyway whether roughly approximately"
)
BREAKS = words(". , ; : ! ? ( ) – — -")
CONJUNCTIONS = {"and": "and", "&": "and", "but": "and", "or": "or", "versus": "vs", "vs": "vs", "if": "if"}
OWNERS = {"my": "I", "our": "we", "your": "you", "their": "they"}
PRONOUNS = words("i me we us you they them")
QUESTION_WORDS = {"which": "what", "whom": "who"} | {
    word: word for word in words("what who whose why when where how")
}

# Each preposition's class. Those that are missing, such as `before` and `without`, are words like any other.
ROLES = {
    **dict.fromkeys(("in", "on", "at"), "at"),
    **dict.fromkeys(("to", "into", "onto", "towards"), "to"),
    **dict.fromkeys(("with", "using", "via", "through"), "with"),
    **dict.fromkeys(("about", "regarding", "concerning"), "about"),
    **{word: word for word in ("from", "for", "of", "by", "as")},
}
INTERCHANGEABLE_ROLES = frozenset(
    frozenset(pair.split("/"))
    for pair in words(
        "/at /of /for /to /about at/of at/for of/for at/about of/about to/for to/of with/by at/with"
    )
)
FORM_WORDS = DETERMINERS.union(AUXILIARIES, FILLERS, PRONOUNS, ROLES)

PAST = words("was were did had been ago")
PASSIVE_AUXILIARIES = words("am is are was were be been being get gets got getting")
IRREGULAR_PASTS = dict(
    pair.split(">")
    for pair in words(
        "paid>pay sent>send lost>lose forgot>forget forgotten>forget stole>steal stolen>steal bought>buy "
        "sold>sell got>get gotten>get made>make took>take taken>take gave>give given>give went>go gone>go "
        "came>come broke>break broken>break wrote>write written>write found>find told>tell said>say won>win "
        "froze>freeze frozen>freeze withdrew>withdraw withdrawn>withdraw chose>choose chosen>choose "
        "built>build kept>keep spent>spend saw>see seen>see shown>show began>begin ran>run ate>eat eaten>eat "
        "held>hold lent>lend taught>teach done>do known>know bitten>bite beaten>beat"
    )
)

CONTRACTIONS = {
    **{
        f"{stem}nt": f"{stem} not"
        for stem in words("do does did is are was were has have had could would should")
    },
    **dict.fromkeys(("can't", "cant", "cannot"), "can not"),
    **dict.fromkeys(("won't", "wont"), "will not"),
    **{f"{word}'s": f"{word} is" for word in words("what who where when why how it that there he she here")},
    "shan't": "shall not",
    "let's": "let us",
    "im": "i am",
    "ive": "i have",
    "whats": "what is",
}
ENDINGS = {"n't": "not", "'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "'d": "would", "'s": "'s"}

_ASK = r"(?:can|could|would|will) you(?: please| kindly)?"
_WISH = r"i (?:really |just )?(?:want|need|would like|would love|wish|am trying|am looking)"
_MODAL = r"(?:do|does|can|could|should|would|might|may)"
_WH = r"(?=(?:what|which|who|why|when|where|how|if|whether)\b)"
_WAY = r"(?:best |right |correct |proper )?(?:way|ways|steps|process|procedure|method|instructions)"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_MONTH = "january|february|march|april|may_|june|july|august|september|october|november|december"
_START = r"(?:^|(?<=[.,;:!?] ))"

# In order, on lower-case words with single spaces between them.
PHRASES: tuple[tuple[re.Pattern[str], Any], ...] = tuple(
    (re.compile(rf"(?<!\S)(?:{pattern})(?!\S)"), replacement)
    for pattern, replacement in (
        (
            r"(?:thank you|(?:many )?thanks)(?: a lot| in advance)?|excuse me|quick question|hi there",
            "",
        ),
        (_START + r"good (?:morning|afternoon|evening)", ""),
        (rf"(?<=[.,;:!?] ){_ASK} help(?: me)?(?= [.?]|$)", ""),
        (r"with no|if i do not have", "without"),
        (r"i (?:can|do) not remember(?= my)", "i forgot"),
        (r"what causes me to", "why do i"),
        (r"how do (.{1,40}? and .{1,40}?) differ(?= [.?]|$)", r"what is the difference between \1"),
        (r"how (long|often) (?:should i|do i need to)", r"how \1 do i"),
        (r"(?:stop|keep) (.{1,40}?) from(?= \w+ing\b)", r"prevent \1 from"),
        (
            rf"(?:{_ASK} )?(?:tell me|let me know|explain(?: to me)?|show me|describe|remind me) ?{_WH}(\w+)",
            r"\1",
        ),
        (
            rf"(?:{_WISH} to (?:know|understand|find out)|do you know|i (?:was |am )?wonder\w*) {_WH}(\w+)",
            r"\1",
        ),
        (
            rf"(?:{_ASK} )?(?:tell me(?: about)?|let me know|explain(?: to me)?|describe)|{_WISH} to know",
            "what",
        ),
        (_START + rf"(?:{_ASK} |please )?(?:give me|show me|show|list)", "what"),
        (rf"(?:{_ASK} )?help me(?: to| with)?|i need help(?: to| with)?", "how"),
        (_START + rf"{_WISH} to|{_ASK}", ""),
        (_START + r"(?:please )?(?:if|whether)(?= [^,]*$)", "is"),
        (rf"what (?:{_MODAL} (?:i|we) (?:need to |have to )?do|to do)", "how"),
        (
            rf"what (?:is |are )?(?:the |a )?{_WAY}(?: (?:do|should|can) i (?:take|follow))? (?:to|for|of)",
            "how",
        ),
        (rf"how (?:{_MODAL} (?:(i|we)|one)(?: go about)?|to|(i) (?:can|do|should))", r"how \1\2"),
        (r"would it be|will it be", "is it"),
        (r"is it (?:ok|okay|alright|all right) (?:for (my \w+) )?to", lambda found: f"can {found[1] or 'i'}"),
        (r"or not(?= [.?]|$)", ""),
        (r"(where (?:can|do) i (?:download|get|buy|order) .{1,60}?) from(?= [.?]|$)", r"\1"),
        (r"get (.{1,40}?) (?:out of|off of)", r"remove \1 from"),
        (rf"(?:the )?{_DAY} (?:of )?({_MONTH})", r"\2 \1"),
        (rf"({_MONTH}) (?:the )?{_DAY}", r"\1 \2"),
        (
            r"(differences? between) ([^.,?]{1,40}?) and ([^.,?]{1,40}?)(?= [.?]|$)",
            lambda found: f"{found[1]} {' and '.join(sorted(found.groups()[1:]))}",
        ),
        (r"is it possible(?: for me)? to|is there (?:a|any) way(?: for me)? (?:to|i can)", "can i"),
        (r"(?:am i|(?:will|would) i be) (?:able|allowed|permitted) to", "can i"),
        (r"(?:am|is|are)((?: you| we| they)?) (?:able|allowed|permitted) to", r"can\1"),
        (r"(?:get|gets|getting) (?=[a-z]{3,}ed\b)(\w+)", r"be \1"),
        (r"(?:am |is |are )?(?:unable|not able) to", "can not"),
        (r"(?:have|has|need|needs|required|necessary) to|(?:is it )?(?:necessary|mandatory)", "must"),
        (r"(do|does) (you|\w+) (?:offer|provide)", r"\1 \2 have"),
        (
            r"(?:what (?:is|was) the|is there (?:a|any)) reason(?: that| why| for)?|how come|for what reason",
            "why",
        ),
        (r"what (?:is|are) the (?:meaning|definition) of|what is meant by|define", "what is"),
        (r"what (?:does|do) (.{1,80}?) mean", r"what is \1"),
        (r"(?:at )?what time(?= (?:do|does|did|will|should|can)\b)", "when"),
        (r"how much time", "how long"),
        (r"how long (.{0,80}?) ?takes?", r"how long \1"),
        (r"how much (?:is it|is|are|(?:does|do|will|would) it cost)", "what cost"),
        (r"how much (.{1,80}?) costs?", r"what cost \1"),
        (r"what (?:does|do|will|would) (.{1,80}?) cost", r"what cost \1"),
        (r"where (?:is|are) (.{1,80}?) (?:located|situated)", r"where is \1"),
        (r"how (?:does|do) (.{1,60}?) differ from", r"what difference between \1 and"),
        (r"(?:is|are|am)((?: \S+){0,4}?) going to(?= [a-z]+(?<!\bthe)(?<!\bmy) [.?])", r"will\1"),
        (r"(?:is|are|am) going to(?= be | get | have )", "will"),
        (r"need not|neednt", "not must"),
        (r"((?:stop|forg[eo]t|remember|regret)\w*) to", r"\1 intending to"),
        (r"a few|a couple of", "several"),
        (r"a little", "somewhat"),
        (r"just(?= (?:for|to|in|on|at|with|the|a|an|my|one|\d)\b)", "only"),
        (r"how far away", "how far"),
        (r"how (?:tall|high) (is|are)", r"what \1 height"),
        (r"(what is .{1,60}?) like(?= (?:in|at|on|today|tomorrow)\b)", r"\1"),
        (r"non (\w+)", r"non\1"),
        (r"in order to|so that i can", "to"),
        (r"right now|at the moment|at present", "now"),
        (r"(?:turn|switch) on", "enable"),
        (r"(?:turn|switch) off", "disable"),
        (r"(?:turn|switch) (.{1,40}?) on(?= [.?]|$)", r"enable \1"),
        (r"(?:turn|switch) (.{1,40}?) off", r"disable \1"),
        (r"(?:log|sign)(?:ging|ing)? ?(?:in|on)", "login"),
        (r"(?:log|sign)(?:ging|ing)? ?into", "login to"),
        (r"(?:log|sign)(?:ging|ing)? ?(?:out|off)", "logout"),
        (r"sign(?:ing)? ?up", "register"),
        (r"(set|back|top|look|pick)(?:s|ting|ping|ing)? up", r"\1up"),
        (r"(e|wi|on|web|user|pass) (mail|fi|line|site|name|code)", r"\1\2"),
        (r"get in touch with|reach out to|get hold of", "contact"),
        (r"(?:speak|talk|chat) (?:to|with)", "talk"),
        (r"ships? to", "deliver to"),
        (r"shipping", "delivery"),
        (r"(my|your|our|their) own", r"\1"),
        (r"get rid of", "delete"),
        (r"(?:figure|work) out", "calculate"),
        (r"find out", "find"),
        (r"(shows?|showing|showed) up", r"\1"),
        (r"fill (?:in|out)", "fill"),
        (r"customer (?:service|support|care)", "support"),
        (r"(?:mobile|cell) phone", "phone"),
        (r"(?:opening|business|operating) (?:hours|times)|hours of operation", "opening hours"),
        (r"united states(?: of america)?", "usa"),
        (r"united kingdom", "uk"),
        (r"per cent", "percent"),
        (r"(what cost .{1,60}?(?<! for)(?<! in)) a (day|week|month|year)(?= [.?]|$)", r"\1 per \2"),
        (r"(?:per|each|every) (day|week|month|year|hour)", r"per \1"),
        (r"(week|month|year|hour)ly", r"per \1"),
        (r"daily", "per day"),
        (r"annual(?:ly)?", "per year"),
        (r"(new|old|which|another|get|this|that|other) ones?(?= [.,?!]|$)", r"\1 it"),
        (r"one", "1"),
        (r"([$€£¥]) (\d+)k", r"\1 \g<2>000"),
        (r"([$€£¥]) (\S+)", r"\2 \1"),
        (r"(?:number )?# (?=\S*\d)(\S+)|number (?=\S*\d)(\S+)", r"\1\2"),
    )
)

# Words that English shares with no neighbour count in full, and the others half.
PLAINLY_ENGLISH = words(
    "the what how why when where which who you your does did are were this that with from not and please "
    "would could should there about it need want get have has be been they them any many much but only "
    "every must into after before explain our his her"
)
PERHAPS_ENGLISH = words("i my is to of for can do a an in on me am was will no at by we or if up")
FOREIGN = words(
    "el la los las que qué por para con una como mi es le les des est je mon pas une du ne der die das "
    "und ich ist nicht ein wie mein meine kann il di che um uma meu minha het een ik mijn niet hoe jag "
    "och ikke nie jak czy bir ve saya"
)
