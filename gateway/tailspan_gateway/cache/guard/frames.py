"""The many ways to put a request, each rewritten to one."""

import re

from tailspan_gateway.cache.guard import recasts
from tailspan_gateway.cache.guard.patterns import ANY, ARTICLE, BE, END, FEW, PERIOD, START

_ASK = r"(?:can|could|would|will(?= you please)) you(?: please| kindly| possibly| just)?"
_WISH = r"(?:i|we) (?:really |just )?(?:want|need|would like|would love|wish|am trying|am looking)"
_MODAL = r"(?:do|does|can|could|should|would|might|may)"
_WH = r"(?=(?:what|which|who|why|when|where|how|if|whether)\b)"
_GOOD = r"(?:best |right |correct |proper |good |recommended |most effective )?"
_WAY = rf"{_GOOD}(?:way|ways|steps|process|procedure|method|approach|instructions)"
_NOUNS = r"(?:(?!(?:an?|the|my|for|that) )[^ .,?]+ ){1,5}?"
_CAUSED = (
    r"(?:stand|sound|look|stay|last|feel|grow|work(?! [?.])|run|serve|show|appear|use|open|start|load|ignore|"
    r"accept|send|read|wait|flower|bloom|rise|stick|fit|listen|eat|drink|sleep|sit|come|return|print|play)"
)
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_MONTH = "january|february|march|april|may_|june|july|august|september|october|november|december"
_LEAD = rf"{START}(?:please |(?:{_ASK}|{_WISH} you to) )?"

_COURTESY = (
    (r"(?<!a )(?:thank you|(?:many )?thanks)(?: a lot| so much| in advance)?(?= [.,!?]|$)", ""),
    (
        START
        + r"(?:good (?:morning|afternoon|evening)|excuse me|(?:a )?quick (?:question|one)|question(?= :)|"
        r"(?:hi|hey|hello)(?: there| team| all| guys)?|sorry(?: to bother you| if this is \w+)?(?: , "
        r"but)?(?! for)|"
        r"(?:i am )?(?:just )?curious(?= [,:])|just wondering(?= [,:])|out of curiosity|ugh|um+|hmm+|yo|"
        r"well(?= ,)|"
        r"help(?= [,!:])|by the way|btw|so|please)",
        "",
    ),
    (
        rf"(?<=[.,;:!?] )(?:{_ASK} (?:help|advise|explain|tell me)(?: me)?|"
        r"(?:please )?(?:help|advise)(?: me)?|"
        rf"(?:do you have )?any (?:ideas?|help(?: is| would be)?(?: appreciated)?)|do you know){END}",
        "",
    ),
    (rf"(?:lol|thx|tia|just curious|just wondering|(?<=[.?!] )(?:please |pls )?explain){END}", ""),
    (
        rf"(^(?:{_ASK} |please )?(?!i |how |what |is |do |can |why |my )[^.,?]+) for "
        rf"me(?<!work for me){END}",
        r"\1",
    ),
    (r"you guys", "you"),
    (r"^(?:i (?:was|am) )?(?:just )?wondering ,|please help(?: me)?$", ""),
    (r"are you able to", "can you"),
)

_FRONTING = (
    (r"^(stepwise|simply put|briefly) (?:, )?(explain|describe|tell me|show me|teach me)", r"\2 \1"),
    (
        r"^((?:in|on|at|for|by|with|without|using|during|after|before|if|while|as|from|"
        r"when(?! (?:is|are|was|were|do|does|did|will|can|should)\b)) [^,.?]+) , ([^.?]+?)(?: [.?!])*$",
        r"\2 \1 .",
    ),
    (
        r"^((?:today|yesterday|tonight|(?:this|last|every(?: few)?) (?:morning|night|week|minutes|"
        r"seconds|days))) (?:, )?((?:my|the|i) [^.?]+?)(?: [.?!])*$",
        r"\2 \1 .",
    ),
    (r"^solve for ([a-z]) : (.+?)(?: [.?!])*$", r"solve \2 for \1 ."),
    (
        r"(explain|describe|tell me|show me|teach me) (stepwise|simply put|briefly|"
        r"detailed) ([^.?]+?)(?: [.?!])*$",
        r"\1 \3 \2",
    ),
)

_REQUESTS = (
    (r"(teach me|learn) to", r"\1 how to"),
    (r"(for|of|about) when to", r"\1 when i should"),
    (r"what would be(?= the| an?)", "what is"),
    (
        r"(?:walk|talk|guide|take) me through(?: how to| the (?:steps|process) (?:to|of|for))?",
        "tell me how to",
    ),
    (r"(explain|describe) the way", r"\1 how"),
    (
        rf"(?:(?:{_ASK}|(?:can|could) (?:someone|anyone)|{_WISH} you to|please|and|just) |{START})"
        r"(?:(?:tell|show|teach|remind) me|let me know|"
        rf"help me (?:to )?understand|explain(?: to me)?|describe|clarify) {_WH}(\w+)",
        r"\1",
    ),
    (
        rf"(?:{_WISH} to (?:know|understand|find out|learn|figure out|work out)|"
        r"(?:do you|does anyone|anyone)(?: happen to)? know|"
        rf"(?:i (?:was |am )?)?(?:just )?wonder(?:ing)?|(?:do you have )?any (?:idea|clue)s?|i am curious|"
        rf"i (?:do not know|am not sure|can not figure out)(?= how to)) {_WH}(\w+)",
        r"\1",
    ),
    (r"any (?:tips|advice) (?:on|for|about) how to", "how to"),
    (r"(tips?|advice|instructions|ideas|guide|tutorial) (?:on|for|about) how to", r"\1 for"),
    (
        rf"{_LEAD}(?:tell me(?: about)?|let me know|explain(?: to me)?|describe|{_WISH} to know(?: about)?|"
        r"help me (?:to )?understand|i need (?:some )?help (?:with )?understanding|(?:give|"
        r"provide)(?: me)? (?:an?|the) "
        r"(?:explanation|description|definition) of|define)",
        "what",
    ),
    (
        rf"{_LEAD}(?:(?:give|show|provide|make)(?: me)? a list of(?: all)?|list(?: all)?|name(?! of| for))",
        "what",
    ),
    (
        rf"{_LEAD}(?:give me|show me|show(?! that)|display|(?:give|show|provide|share)(?= {ARTICLE} |"
        r" examples))",
        "what",
    ),
    (rf"{_LEAD}help me(?: to)?(?= write| draft| plan| come up| think of)", ""),
    (r"i need help(?= writing| drafting| planning)", ""),
    (rf"(?:{_ASK} )?help me(?: to| with)?|(?:i )?need (?:some )?help(?: to| with)?", "how i"),
    (rf"{START}(?:{_WISH}|need|want) to", "intending i"),
    (rf"{START}(?:{_ASK}|{_WISH} you to)", ""),
    (rf"{START}(?:i am )?looking for", "i need"),
    (r"would (?:like|love)", "want"),
    (rf"{START}(?:i )?(?:need|want)(?= {ARTICLE} )", "wanting"),
    (rf"{START}(write|make|create|find|draft|get|book|send|suggest|recommend|build) me", r"\1"),
    (START + r"(?:please )?(?:if|whether)(?= [^,]*$)", "is"),
    (
        rf"what (?:{_MODAL} (?:i|we) (?:need to |have to )?do|am i supposed to do|to do|now{END})(?: about "
        r"(?:it|this|that)| now| to(?! (?:an?|the|my) ))?",
        "how i",
    ),
    (
        rf"(?:what (?:is |are )?|{START})(?:the |a |some )?{_WAY}"
        r"(?: (?:do|should|can) i (?:take|follow))?(?: for me)? (?:to|for(?! (?:\S+ ){1,3}to )|of)",
        "how i",
    ),
    (rf"how (?:{_MODAL} (?:i|we|one)(?: go about)?|to|i (?:can|do|should)|am i supposed to)", "how i"),
    (r"where (?:do|can|should) i go to|where to", "where do i"),
    (r"(learn|teach me|know) how i", r"\1 to"),
    (r"would it be|will it be", "is it"),
    (r"is it true that", "is"),
    (rf"^do (i|we) get to(?! {ARTICLE} )", r"can \1"),
    (r"do you think (.{1,40}?) should", r"should \1"),
    (rf"is it (?:ok|okay|alright|all right|fine|possible|allowed) for ({FEW})to", r"can \1"),
    (
        r"is it (?:ok|okay|alright|all right|fine|acceptable) (?:to|if i)|is it (?:possible|allowed) to",
        "can i",
    ),
    (r"is there (?:a|any) way(?: for me)? (?:to|i can)", "somehow can i"),
    (r"is it (?:a good idea|advisable|wise|appropriate)(?: for me)? to", "should i"),
    (r"can (?:i|you) safely", "is it safe to"),
    (r"can (\w+) safely", r"is it safe for \1 to"),
    (r"thank you", "thankyou"),
    (r"is it (?:necessary|mandatory|required|compulsory)(?: for me)? to", "must i"),
    (
        rf"(?:{BE}|(?:will|would)(?=(?: \S+){{1,3}} be (?:able|allowed))) "
        rf"((?:[^ .,?]+ ){{0,4}}?)(?:be )?(?:able|allowed|permitted) to",
        r"can \1",
    ),
    (rf"{BE} ((?:[^ .,?]+ ){{0,3}}?)supposed to", r"should \1"),
    (rf"(?:{BE} )?(?:unable|not able) to", "can not"),
    (r"without (?:having|needing) to", "without"),
    (r"(do|does) not (?:have|need) to|need not|neednt", r"\1 unobliged"),
    (r"(?:have|has|need|needs) to", "must"),
    (r"needs? (?!\w*thing)(\w{3,})ing(?= [.?])", r"must be \1ed"),
    (rf"or not{END}", ""),
    (r"me(?<=can me)", "i"),
)

_QUESTIONS = (
    (r"what was the reason(?: that| why| for| behind)?", "why did"),
    (r"what is the reason(?: that| why| for| behind)?|is there (?:a|any) reason(?: that| why| for)?", "why"),
    (r"how come|for what reason", "why"),
    (r"what is the cause of", "what causes"),
    (r"(?:in|under) (?:what|which) (?:conditions|circumstances|cases|situations)", "when"),
    (rf"how much (?:does|do) ({ANY}) weigh{END}", r"what is the weight of \1"),
    (rf"what (?:is|are) (?:causing|making)|what (?:causes|makes)(?= {ANY} (?:to|so) )|what makes", "why"),
    (rf"what (?:caused|made)(?= {ANY} (?:to|so|an?) )|what made", "why did"),
    (r"what (?:is|are) the (?:meaning|definition) of|what is meant by|what does it mean to", "what is"),
    (rf"what (?:does|do) (?!it mean)({ANY}) (?:mean|refer to)", r"what is \1"),
    (rf"{START}what ({ANY}) means{END}", r"what is \1"),
    (r"(?:at )?what time(?= (?:do|does|did|will|should|can|is (?!it))\b)", "when"),
    (r"when(?= (?:is|was) (?:\S+ ){1,5}(?:time|deadline|date|season|age)\b)", "what"),
    (r"(?:in|at) (what|which) (year|age|temperature)", r"what \2"),
    (r"(which|what) ones?(?= is| are| has| should| do| would)", r"\1"),
    (r"how much time|what is the (?:duration|length of time) of", "how long"),
    (r"how long (.{0,80}?) ?(?:takes?|lasts?(?= [.?]|$))(?<=take)", r"how long \1"),
    (r"how much (is|are)(?= the (?:\w+ ){0,2}(?:fees?|charges?|price|cost|fine)\b)", r"what \1"),
    (r"how much (?:is it|is|are|(?:does|do|will|would) it cost)", "what cost"),
    (r"how much (.{1,80}?) costs?", r"what cost \1"),
    (r"what (?:does|do|will|would) (.{1,80}?) cost", r"what cost \1"),
    (r"what is the (?:total )?number of", "how many"),
    (r"(?<=count )the number of", "the"),
    (r"(?<=calculate )how many", "the number of"),
    (rf"how far (?:away )?from ({ANY}) is", r"how far is \1 and"),
    (rf"how far (?:away )?is (?!it )({ANY}) from", r"how far is \1 and"),
    (r"how (?:tall|high)(?= is| are)", "what height"),
    (r"how deep(?= is| are)", "what depth"),
    (r"how (?:big|large)", "what size"),
    (rf"what is the name (?:of|for) ({ANY}){END}", r"what is \1 called"),
    (rf"what (is|are|was) (?:used )?({ANY}) (?:used )?for{END}", r"what \1 the purpose of \2"),
    (rf"what do (?:we|you|people|i) use ({ANY}) for{END}", r"what is the purpose of \1"),
    (rf"what (?:effects?|impact) (do|does|did|can|will) ({ANY}) have on", r"how \1 \2 affect"),
    (
        rf"how (?:(?:do|does|is|are) )?({ANY}) (?:differs?|different) (?:from|to|than)",
        r"what difference \1 and",
    ),
    (
        rf"how (?:(?:do|are) )?({ANY} and {ANY}) (?:differ|different)(?= for| in| [.?]|$)",
        r"what difference \1",
    ),
    (
        rf"^({ANY}) (?:vs|versus)(?: \.)? ({ANY}) [:,] what (?:is )?the difference",
        r"what difference \1 and \2",
    ),
    (r"(?:differences?|distinction) between", "difference"),
    (rf"(compare {ANY}) (?:with|to|vs|versus|against)", r"\1 and"),
    (r"(what is .{1,60}?) like(?= (?:in|at|on|today|tomorrow)\b)", r"\1"),
    (rf"(where {ANY}) (?:located|situated|found)", r"\1"),
    (rf"(where (?!(?:[^.,?]* )?is ){ANY}) from{END}(?<!come from)", r"\1"),
    (rf"where (?:does|do|did) ({ANY}) (?:come from|originate(?: from)?)", r"what is the origin of \1"),
    (r"how long (?:until|before)", "how long"),
    (r"(do|does) (\w+) (?:offer|provide)", r"\1 \2 have"),
    (r"(how i) (?:tell|know) (?:if|whether|when(?= [^.?]* (?:is|are) \w+ ?[.?]?$))", r"\1 know if"),
    (r"(how i) tell(?= when)", r"\1 know"),
)

_CLAUSES = (
    (
        r"with no|(?:if|when) (?:i|you|they) (?:do not have|have no)|so (?:that )?(?:it|they) "
        r"(?:do|does|will) not",
        "without",
    ),
    (r"i (?:can|do) not remember(?= my)", "i forgot"),
    (
        rf"(?:stop|keep|prevent)s? ({FEW})from(?= (?:\w+ly )?\w+ing\b)|"
        rf"stop ((?:my|the|an?) {FEW})(?=\w+ing\b)",
        r"prevent \1\2",
    ),
    (rf"(?:get|make) ((?:my|the|an?) {FEW})(?:to )?stop", r"prevent \1"),
    (r"get ([^.,?]{1,40}?) (?:out of|off of|off)(?= \w)", r"remove \1 from"),
    (
        r"(?:get|gets|getting) (?!started)"
        r"(?=[a-z]{3,}ed\b|paid|sent|stolen|lost|stuck|broken|built|hit|told)(\w+)",
        r"be \1",
    ),
    (r"(have|has) got(?= an? )", r"\1"),
    (r"got (?=[a-z]{3,}ed\b|stolen|stuck|lost)(\w+)", r"was \1"),
    (rf"(?:get|have) ({ARTICLE} {_NOUNS})(\w{{3,}}ed)", r"\1 be \2"),
    (
        r"(?:is|are|am)((?: \S+){1,4}?) going to(?= [a-z]+(?<!\bthe)(?<!\bmy) (?:[.?]|the|an?|my|me))",
        r"will\1",
    ),
    (r"(?:is|are|am)((?: \S+){0,4}?) going to(?= be | get | have )", r"will\1"),
    (r"if (\w+) were to", r"if \1"),
    (r"(without|avoid) (?:using|the use of)", r"\1"),
    (r"(damages?|pain|problems?|injury|injuries|loss) caused by", r"\1 from"),
    (r"((?:stop|forg[eo]t|remember|regret)\w*) to", r"\1 undone to"),
    (
        r"(?<=\w )(?:that|which|who) (?:has|have|contains?)"
        r"(?! been| not| n?ever| already| just| \w+ed\b| an? | the )",
        "with",
    ),
    (r"(?<!only )once(?= (?:i|you|it|they|my|the|we)\b)", "thereafter"),
    (r"since(?= (?:i am|it is|this is)\b)", "because"),
    (r"just(?= (?:for|to|in|on|at|with|the|a|an|my|one|\d+)\b)|(?<=[^iau]s )just(?! \w\w+ed\b)", "only"),
    (r"(?:am|is|are) about to", "will"),
    (r"(my \w+) (?:refuses|is refusing) to", r"\1 will not"),
    (r"that (?:is|are)(?= in| on| at)", ""),
    (rf"(?<!to )use ((?!it |them )(?:[^ .,?]+ ){{1,9}}?)to ((?!the |an? |my )[^.,?]+?){END}", r"\2 with \1"),
    (
        r"(should|could|would|might|must) ((?:i |you |we )?)have(?= \w+(?:ed|en|id|ght|one|ade|nt)\b)",
        r"\1 \2had unrealized",
    ),
    (r"(?:(?<=thing )|(?<=one )|(?<=body )|(?<=where )|(?<=all ))but(?! i | it )", "except"),
    (r"number of(?= \w+s\b)", "tally of"),
    (r"not valid", "invalid"),
    (r"do an? (factory reset) (?:on|of)", r"\1"),
    (r"(who|what) (?:is|was) it that", r"\1"),
    (r"(?:is it|it is) (?:not |im)possible to", "can not i"),
    (
        rf"(how i) get (?!to |from )((?:my |the |an? )?{_NOUNS})to(?= {_CAUSED}\b)",
        r"\1 make \2",
    ),
    (r"(?:to )?(?:let|letting) ((?:my|the|an?) \w+) know", r"telling \1"),
    (r"(bring|take|carry) with me", r"\1"),
    (r"made up of", "made from"),
    (r"(?<=\w )whether(?: or not)?|if or not", "if"),
    (r"(i do not) get(?= how| why| what)", r"\1 understand"),
    (r"non (\w+)", r"non\1"),
    (r"(my|your|our|their) own", r"\1"),
    (r"(what (?:is|are)) all(?= the)", r"\1"),
    (r"(the|what are|some) different(?= \w+s\b)", r"\1"),
    (r"(what|which) (?:kinds?|types?|sorts?) of", r"\1"),
    (r"(size|color|colour) of(?! the | an? | my )", r"\1"),
    (r"right(?= after| before)", "immediately"),
)

_AMOUNTS = (
    (r"(chapter|season|episode|part|act|volume) (?:one|1)", r"first \1"),
    (r"(\d+) ?(?:x|by) ?(\d+)", r"\1x\2"),
    (r"^what is (\d+) multiplied by (\d+)(?= [?]|$)", r"what is the product of \1 and \2"),
    *(
        (rf"({_MONTH}) (?:the )?{ordinal}|(?:the )?{ordinal} of ({_MONTH})", rf"\1\2 {day}")
        for day, ordinal in enumerate(("first", "second", "third"), 1)
    ),
    (rf"(?:the )?{_DAY} (?:of )?({_MONTH})", r"\2 \1"),
    (rf"({_MONTH}) (?:the )?{_DAY}", r"\1 \2"),
    (rf"(?:per|each|every(?: single)?) ({PERIOD})", r"per \1"),
    (r"(week|month|year|hour)ly", r"per \1"),
    (
        r"(new|old|which|another|get|this|that|other|use|avoid|make|need|create|buy|write) "
        r"ones?(?= [.,?!]|$)",
        r"\1 it",
    ),
    (r"an? single|one", "1"),
    (r"([$€£¥]) (\d+)k", r"\1 \g<2>000"),
    (r"(\d\d+)k", r"\g<1>000"),
    (r"([$€£¥]) (\S+)", r"\2 \1"),
    (r"(?:° |degrees )(?:f|fahrenheit)", "fahrenheit"),
    (r"(?:° |degrees )(?:c|celsius)", "celsius"),
    (r"(?<=\d )min", "minutes"),
    (r"(?<=the )min(?= \w)", "minimum"),
    (r"(?:number )?# (?=\S*\d)(\S+)|number (?=\S*\d)(\S+)", r"\1\2"),
    (r"(?:less|fewer) than(?= \d)", "under"),
    (r"(?:more|greater) than(?= \d)", "over"),
    (r"(?:(?<=i am )|(?<=under )|(?<=over ))(\d+) years old|(?:the )?age (?:of )?(\d+)", r"\1\2"),
)


def _compiled(pattern: str) -> re.Pattern[str]:
    """With the space before the first word as a literal, which `re` finds much faster than a boundary."""
    anchored = re.sub(r"(?<!\[)\^", "(?<=^ )", pattern)
    return re.compile(rf" (?:{anchored})(?!\S)")


# In order, on lower-case words with single spaces between them.
_FRAMES = tuple(
    (_compiled(pattern), f" {rewrite}")
    for pattern, rewrite in (
        *_COURTESY,
        *recasts.PADDING,
        *recasts.WORD_ORDER,
        *_FRONTING,
        *recasts.CONSTRUCTIONS,
        *_REQUESTS,
        *_QUESTIONS,
        *_CLAUSES,
        *_AMOUNTS,
    )
)


def reframed(sentence: str) -> str:
    sentence = f" {sentence}"
    for pattern, rewrite in _FRAMES:
        if pattern.search(sentence):
            sentence = " " + " ".join(pattern.sub(rewrite, sentence).split()).lstrip(".,:! ")
    return sentence[1:]
