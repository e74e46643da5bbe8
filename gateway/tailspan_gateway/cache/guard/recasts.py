"""Sentences that are built in another way, each rebuilt in the commoner one."""

from tailspan_gateway.cache.guard.patterns import ANY, BE, END, FEW, PERIOD, START

_STOP = r"(?: [.?!])*$"
_ASKING = r"(?:how|what|which|who|why|when|where|is|are|do|does|did|can|should|will)\b"
_OWNED = r"(?:an?|the|my)"
_PLACED = r"(?= (?:in|on|at|for|to|from|with)\b| [.?!,]|$)"
_JUDGED = (
    r"(?:safe|unsafe|dangerous|risky|harmful|normal|bad|healthy|unhealthy|legal|illegal|rude|ok|okay|"
    r"necessary|possible|unprofessional|acceptable|cheaper|better)"
)
_MANNER = r"(safe|polite|quick|efficient|formal|professional|secure|natural|effective)"
_DONE_TO_IT = r"(?:charge|recharge|boil|bake|thaw|defrost|install|download)"
_LASTING = r"(?:period|half life|lifespan)"
_TOOL = r"(?:keyword|command|function|method|operator|flag|option|button|key|attribute|decorator)"
_MATERIAL = (
    r"(?:(?:stainless |cast |solid )?(?:steel|iron|wood)|leather|cotton|wool|glass|plastic|bamboo|suede|silk)"
)
_MUTUAL = r"(?:mix|mixing|combine|combining|confuse|confusing)"

# Words that add nothing where they stand.
PADDING = (
    (r"in the context of", "in"),
    (r"on the (?:subject|topic|theme) of", "about"),
    (r"(for|over|within) a (?:period|duration) of", r"\1"),
    (rf"for an? (\d+|one) ({PERIOD}) period", r"for \1 \2s"),
    (r"on a day to day basis", "day to day"),
    (r"the same thing(?= as)", "the same"),
    (r"(if (?:i|you|we|they)) happen to", r"\1"),
    (r"(?:associated with|linked to|registered (?:to|with))(?= my account)", "on"),
    (r"members of (my (?:family|team|household))|(family) members", r"\1\2"),
    (r"(android|ios) (?:device|phone)", r"\1"),
    (r"(the )?(pending|waiting|running|idle) (?:state|status)", r"\2"),
    (r"(?<=is )the number(?= \d)", ""),
    (r"(?<!what is )an? (prime|even|odd|rational|irrational) number(?= or | [.?]|$)", r"\1"),
    (r"(what is [^.?]*\d[^.?]*) equal to(?= [?]|$)", r"\1"),
    (r"((?:multiply|add|merge|join|combine|concatenate) (?:two|2) \w+) (?:together|into one)", r"\1"),
    (r"(charges?) (?:an? |any )?fees?(?= for| on| to)", r"\1"),
    (r"(line|plane|curve|current) (?:(?:that|which) (?:pass|go|flow|run)e?s|passing|going|flowing)", r"\1"),
    (r"(bus|train|shuttle|ferry|flight) (?:(?:that|which) (?:goes|runs)|going|running)(?= from| to)", r"\1"),
    (r"(where [^.?]*) originally(?= (?:come )?from)", r"\1"),
    (r"(tell [^.?]{1,40}?) apart(?= from)", r"\1"),
    (r"(should|do) (?:i|you) let ([^.?]{1,30}?) (rest|sit|cool|rise|soak|dry|steep|marinate)", r"\1 \2 \3"),
    (r"(explain(?: [^.?]{1,60}?)?) to me", r"\1"),
    (r"(than [^.?,]{1,40}?) (?:is|are)(?= [?]|$)", r"\1"),
    (r"(considered) to be", r"\1"),
    (r"(any|quarter|third) of (?:the|an?)(?= cup| teaspoon| tablespoon| mile| inch)", r"\1"),
    (r"(how (?:do|can|should) (?:i|you)) best", r"\1"),
    (r"what can you tell me about", "tell me about"),
    (r"(?:do you have )?any (?:tips|advice|idea) (?:on|about)(?= (?:what|which|where|when|why)\b)", ""),
    (r"(explain|tell me) the reason(?: why| that)?(?! for| behind)", r"\1 why"),
    (r"(when|where|why) was it that(?= the)", r"\1 did"),
    (r"(what|who) is it that", r"\1"),
    (r"(my mobile) phone|(my) mobile(?= [.?]|$)", "my phone"),
    (r"under(?= (?:\S+ ){1,2}law\b)", "in"),
    (r"(bring (?:an?|my) \w+) along(?= to| on)", r"\1"),
    (r"(job|task|script) to run(?= every| at| per)", r"\1"),
    (rf"(?:when|while) i am(?= (?:on|in|at) (?:an? |the )?(?:new )?\w+{END})", ""),
    (r"(when|while|if) it (?:is|gets)(?= wet| cold| hot| idle| empty| full)", r"\1"),
    (r"(what|which) (?:things|items|stuff)(?= (?:should|do) i)", r"\1"),
    (r"(?:what|which) (\w+) (is|are)(?= the (?:\w+ ){1,2}\1\b)", r"what \2"),
    (r"in the (?:game|sport|field) of", "in"),
    (r"(duplicate) (?:items|values|elements|entries)", r"\1s"),
    (r"(the) total(?= population)", r"\1"),
    (r"(an?) ((?:\w+ )?)pair of(?= (?:\w+ )?(?:boots|shoes|jeans|glasses|headphones))", r"\2"),
    (r"(healthy|unhealthy) for you", r"\1"),
    (r"(left (?:my|an?) \w+) behind(?= in| on| at)", r"\1"),
    (r"(work|works|effective) against", r"\1 on"),
    (rf"(explain {ANY}) for(?= beginners| an? (?:beginner|child|kid|\d+ year old))", r"\1 to"),
    (r"how many different ways|in how many (?:different )?ways", "how many ways"),
)

# The question word is moved to the front, and what was put in front is moved back.
WORD_ORDER = (
    (rf"^(?!{_ASKING})({ANY}) (how many \w+(?: \w+s)?) [?]$", r"\2 do \1 ?"),
    (rf"^(?!{_ASKING})({ANY}) in (?:what|which) year [?]$", r"what year \1 ?"),
    (rf"^(to|into|from) (what|which) ({ANY}){_STOP}", r"\2 \3 \1 ?"),
    (rf"^(?!{_ASKING})(\S+(?: \d+)?) : ((?:how|what|why) [^.?]+?){_STOP}", r"\2 in \1 ?"),
    (rf"^given ({ANY}) , ({_ASKING}[^.?]+?){_STOP}", r"\2 given \1 ?"),
    (rf"^(?:which|what)(?: one)? (is|should i \w+) ({ANY}) [,:] ({ANY} or {ANY}){_STOP}", r"\1 \3 \2 ?"),
    (rf"(before|after) ({ANY}) or (before|after){END}", r"\1 or \3 \2"),
    (rf"how many (\w+) (long|tall|high|wide|deep) (is|are) ({ANY}){END}", r"how \2 \3 \4 in \1"),
    (rf"how (soon|early|long) ((?:before|after) {FEW})((?:should|can|do) i {ANY}){END}", r"how \1 \3 \2"),
    (rf"(translate) ((?:in)?to \w+) : (.+?){_STOP}", r"\1 \3 \2 ."),
    (r"(?:me and|i and) (my \w+)", r"\1 and i"),
    (
        rf"^is (?!\w*thing|using a)(\w+ing \S+ {ANY}) (?:considered )?({_JUDGED})((?: for {ANY})?) [?]$",
        r"is it \2\3 to \1 ?",
    ),
    (
        rf"^(?:is|are) ({ANY}) (safe) to (eat|drink|use|take|freeze|reheat) [?]$",
        r"is it \2 to \3 \1 ?",
    ),
    (
        rf"(how long) (?:does|do|will) ({_OWNED} {FEW})take to ((?:fully )?{_DONE_TO_IT}){END}",
        r"\1 does it take to \3 \2",
    ),
)

# One thing that two constructions say.
CONSTRUCTIONS = (
    (rf"what is (?:an?|the) {_MANNER} way to", r"how i \1ly"),
    (rf"in an? {_MANNER} (?:way|manner)", r"\1ly"),
    (r"can i legally", "is it legal to"),
    (rf"can ({FEW})be safely (\w+)ed", r"is it safe to \2ing \1"),
    (r"what is the (?:syntax|command) (?:to|for)(?= \w+ing\b| \w+ an?\b)", "how i"),
    (rf"what (role|part) (do|does|did) ({ANY}) play", r"what \2 the role of \3"),
    (r"what (?:does|do)(?= the role of)", "what is"),
    (rf"what (is|was) the (?:importance|significance) of ({ANY}){END}", r"why \1 \2 important"),
    (r"who (?:is|was) the (?:author|writer) of", "who wrote"),
    (r"who was the winner of", "who won"),
    (rf"what (?:caused|were the causes of) the (fall|collapse|decline) of ({ANY}){END}", r"why did \2 \1"),
    (rf"what (?:caused|were the causes of) ({ANY}) 's (fall|collapse|decline){END}", r"why did \1 \2"),
    (rf"(what does the) (command|keyword) ({ANY}) do", r"\1 \3 \2 do"),
    (rf"what (?:does|is) (the {FEW}{_TOOL}) (?:do|(?:used )?for){_PLACED}", r"what is the purpose of \1"),
    (rf"what (the {FEW}{_TOOL}) does{_PLACED}", r"what is the purpose of \1"),
    (rf"(how (?:do|can) i) make ({FEW})stay(?= fresh| warm| cold| dry| clean)", r"\1 keep \2"),
    (rf"(how (?:do|can) i) make ({FEW})go away", r"\1 get rid of \2"),
    (rf"put ({FEW})on pause", r"pause \1"),
    (rf"(why) (?:do|does) ({FEW})cost so much", r"\1 is \2so expensive"),
    (r"^i am (an? \w+) [.,] ((?:how|what|which) [^.?]+?) for me [?]$", r"\2 for \1 ?"),
    (r"^i am (an? \w+) [.,] (how [^.?]+?) [?]$", r"\2 as \1 ?"),
    (r"wheelchair accessible(?= [?]|$)", "accessible by wheelchair"),
    (rf"all ({FEW})that are (running|open|installed|active){_PLACED}", r"all \2 \1"),
    (rf"get ({FEW})set up", r"set up \1"),
    (rf"(an?|the|my) ((?:\w+ ){{1,2}}?)made from ({_MATERIAL})", r"\1 \3 \2"),
    (rf"whose (\w+) (?:is|are) (different|equal|missing|empty|null){_PLACED}", r"with \2 \1"),
    (r"(redirect|convert|translate) ((?:in)?to \S+) from (\S+)", r"\1 from \3 \2"),
    (r"(the (?:first|last|only) (?:person|woman|man)) (?:who|that) (\w+)", r"\1 to \2"),
    (rf"how long (is|was)(?= (?:the|my|an?) (?:\S+ ){{0,3}}{_LASTING}\b)", r"what \1"),
    (rf"how long does ((?:the|my|an?) (?:\S+ ){{0,3}}{_LASTING}\b[^.?]*?) last", r"what is \1"),
    (
        r"how long does ((?:the|my|an?) (?:\S+ ){0,3}(?:warranty|trial|lease|contract)\b[^.?]*?) last",
        r"how long is \1",
    ),
    (rf"(pair {FEW})with(?= an? | the | my | bluetooth)", r"\1and"),
    (rf"((?:for|on|in|with|at) (?:(?!(?:for|on|in|with|at|to) )[^ .,?]+ ){{1,3}})only{END}", r"only \1"),
    (rf"(?:bring|brought) ({ANY}) to an end", r"ended \1"),
    (r"find (?:their|its|my|your) way(?= in| across| at| through| without)", "navigate"),
    (r"(?:give|provide|write)(?: me)? a (?:summary|synopsis) of", "summarize"),
    (r"(?:give|provide|write)(?: me)? a proof(?= that)", "prove"),
    (r"(?:do|perform|run) an? (\w+) (update|upgrade|backup)(?= on| of)", r"\2 the \1"),
    (r"(?:makes?|causes?) (deliveries|interference)", r"\1"),
    (r"tell(?: me)? (an? (?:\w+ )?(?:story|joke|riddle))", r"write \1"),
    (r"is there (?:a place|anywhere|any place)", "is there somewhere"),
    (r"(limit|cap) (?:on|to) (?:how many|the number of)", r"\1 on how many"),
    (rf"^({ANY}) [.,;] what does (?:it|this|that) mean [?]$", r"what does it mean when \1 ?"),
    (
        r"^(why )?(?:is|are) ((?:an? |the )?(?!it )\w+ )(so )?(hard|difficult|easy) to (\w+) [?]$",
        r"\1is it \3\4 to \5 \2?",
    ),
    (rf"((?:an?|the|my) )(\w+) (?:that|which|who) (?:is|are) (\w{{3,}}ing){END}", r"\1\3 \2"),
    (r"how much is(?= \d\S* (?:[-+*/x×%]|plus|minus|times|divided|percent))", "what is"),
    (r"above(?= [$€£]? ?\d)", "over"),
    (rf"(how (?:many|much) {FEW})(?:do|does) ({ANY}) contain{END}", r"\1is in \2"),
    (rf"(how many {FEW})(are|is)(?: there)? in (?:one|1|a single)", r"\1\2 in a"),
    (rf"^(?:is|are) ({ANY}) included (?:in|with) ({ANY}) [?]$", r"does \2 include \1 ?"),
    (rf"^((?!{_ASKING}){ANY}) ({BE}) missing from ({ANY}){END}", r"\3 \2 missing \1"),
    (rf"^there ({BE}) ({ANY}) missing from ({ANY}){END}", r"\3 \1 missing \2"),
    (rf"({_MUTUAL} {FEW})with(?! an? | the | my | different )", r"\1and"),
    (rf"(when {FEW})reacts with ({ANY}){END}", r"\1and \2 react"),
    (rf"(distance) from ({ANY}) to", r"\1 between \2 and"),
    (rf"password protect ({ANY}){_PLACED}", r"protect \1 with a password"),
    (rf"(?:reset|restore) ({ANY}) to (?:the |its )?factory (?:settings|defaults?)", r"factory reset \1"),
    (r"go to (?:the|an?) (doctor|dentist|vet)", r"see a \1"),
    (r"(?:gain|gained|win|won) independence", "become independent"),
    (r"(?:is|are) ([^.?]{1,40}?) helpful (?:for|with)", r"does \1 help with"),
    (r"(?:is|are) helpful (?:for|with)", "help with"),
    (r"(?:has|have) access to", "can access"),
    (r"(version of \S+) (?:i have|do i have)(?= installed)", r"\1 is"),
    (r"(after|before) (?:i|we) have (\w+)ed", r"\1 i \2ing"),
    (r"for use(?= on| with| in)", "to use"),
    (r"(rows?|cells?|records?|columns?|cases?) in which", r"\1 where"),
    (r"(?:that|which) (weigh|cost|measure)s?(?= \d)", r"\1ing"),
    (r"(that|which) (?:is|are) not empty", "that are nonempty"),
    (
        rf"((?:an?|the|my) )(\w+) (?:that|which|who) (?:is|are) (\w+(?:ful|[ai]ble|ous|due|empty)){_PLACED}",
        r"\1\3 \2",
    ),
    (r"(\w+) whose (radius|diameter|length|width|height|area|side) is(?= \d)", r"\1 with \2"),
    (rf"(\w+) whose (\w+) is (dead|flat|broken|empty){_PLACED}", r"\1 with a \3 \2"),
    (
        rf"(how (?:do|can|should) i \w+) ({_OWNED} \w+) (?:that |which )?"
        rf"i (missed|made|lost|bought|purchased|ordered|forgot)({ANY})? [?]$",
        r"i \3 \2\4 , \1 it ?",
    ),
    (rf"(how (?:do|can|should) i \w+) (my {FEW})if i (forgot|lost) it [?]$", r"i \3 \2, \1 it ?"),
    (rf"(how (?:do|can|should) i \w+) (my (?:\w+ ){{1,3}}?)(?:if|when) it ({ANY}) [?]$", r"\2\3 , \1 it ?"),
    (r"((?:has|have) not(?: been)? \w+ed) in(?= \d+ (?:days|weeks|months|hours))", r"\1 for"),
    (rf"{START}(i am {ANY}) and (?=need|want)(\w+)", r"\1 , i \2"),
    (rf"^(i (?:need|want) to {ANY}) because (i am {ANY}){_STOP}", r"\2 , \1 ."),
    (rf"^((?:i )?lost {ANY}) (?:and|, so i|so i|,) (?=need|want)(\w+)", r"\1 , i \2"),
    (
        r"(write|draft|compose) (an? (?:\w+ )?(?:email|letter|message|note)) "
        r"to (my \w+) asking(?: them| him| her)?(?= for| to| if| about)",
        r"\1 \2 asking \3",
    ),
)
