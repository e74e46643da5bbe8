"""The closed classes of English: the words that carry a sentence's form."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def pairs(text: str) -> frozenset[frozenset[str]]:
    return frozenset(frozenset(pair.split("/")) for pair in text.split())


DETERMINERS = words("a an the any some this that these those its")
AUXILIARIES = words("am is are was were do does did have has had will would can could may might shall")
FILLERS = words(
    "be been being it there to please pls plz kindly thanks hi hello hey ok okay so just really actually "
    "exactly currently basically simply possibly maybe perhaps usually typically normally generally still "
    "yet also then myself anyway whether roughly approximately"
)
BREAKS = words(". , ; : ! ? ( ) – — -")
CONJUNCTIONS = {
    **dict.fromkeys(("and", "&"), "and"),
    **dict.fromkeys(("but", "although", "though"), "but"),
    **dict.fromkeys(("versus", "vs"), "vs"),
    **dict.fromkeys(("if", "while", "whenever"), "if"),
    "or": "or",
}
OWNERS = {"my": "i", "our": "i", "your": "you", "their": "they", "his": "he", "her": "she"}
PERSONS = {"i": "i", "me": "i", "we": "i", "us": "i", "you": "you", "they": "they", "them": "they"} | {
    "he": "he",
    "him": "he",
    "she": "she",
}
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
    **{word: word for word in ("from", "for", "of", "by", "as", "during")},
}
PARTIES = words("to from for with")  # the prepositions that bring in another party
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
        "built>build kept>keep spent>spend saw>see seen>see shown>show began>begin ran>run ate>eat "
        "eaten>eat held>hold lent>lend taught>teach done>do known>know bitten>bite beaten>beat led>lead "
        "fell>fall fallen>fall grew>grow grown>grow spoke>speak spoken>speak brought>bring drew>draw "
        "drawn>draw drove>drive driven>drive flew>fly flown>fly wore>wear worn>wear threw>throw "
        "thrown>throw thought>think felt>feel fought>fight caught>catch meant>mean met>meet slept>sleep "
        "stood>stand fed>feed became>become begun>begin sank>sink sunk>sink sang>sing sung>sing drank>drink "
        "hid>hide hidden>hide heard>hear knew>know understood>understand woke>wake rose>rise risen>rise "
        "blew>blow blown>blow hung>hang stuck>stick struck>strike tore>tear torn>tear dealt>deal burnt>burn "
        "learnt>learn laid>lay"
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
    "hows": "how is",
    "wheres": "where is",
    "thats": "that is",
    "wanna": "want to",
    "gonna": "going to",
    "gotta": "have to",
    "gimme": "give me",
    "lemme": "let me",
    "alot": "a lot",
}
ENDINGS = {"n't": "not", "'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "'d": "would", "'s": "'s"}

# Words that English shares with no neighbour count in full, and the others half.
PLAINLY_ENGLISH = words(
    "the what how why when where which who you your does did are were this that with from not and please "
    "would could should there about it need want get have has be been they them any many much but only "
    "every must into after before explain our his her than some off more less few between without "
    "through during using because while whose these those being each other under"
)
PERHAPS_ENGLISH = words("i my is to of for can do a an in on me am was will no at by we or if up")
FOREIGN = words(
    "el la los las que qué por para con una como mi es le les des est je mon pas une du ne der die das "
    "und ich ist nicht ein wie mein meine kann il di che um uma meu minha het een ik mijn niet hoe jag "
    "och ikke nie jak czy bir ve saya"
)
