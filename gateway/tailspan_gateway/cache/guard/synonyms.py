"""Words that can stand for each other in a question that is otherwise the same."""

from collections import defaultdict

from tailspan_gateway.cache.guard.vocabulary import meaning

# A word may be in several groups, one for each of its senses. Two words match only if one group holds both.
_VERBS = """
    write/compose/draft/create/produce/prepare create/build/construct create/setup create/define/declare
    create/form create/produce/generate create/cause/trigger setup/install setup/set/establish create/open
    suggest/create/write/brainstorm/propose suggest/find/give add/insert/put/include add/attach
    put/place/position put/apply enter/input/type/put enter/access change/switch/swap
    change/convert/turn/transform change/replace change/revise change/customize exchange/swap
    move/shift/relocate move/migrate move/reschedule copy/duplicate delete/clear/wipe delete/eliminate
    delete/drop/discard delete/uninstall delete/strip dispose/discard find/determine/calculate/identify
    find/see/get find/discover/learn find/seek load/read find/spot/detect
    know/tell/determine/check/recognize/identify check/verify check/test check/inspect/examine check/review
    check/track/monitor see/access see/watch see/visit see/notice get/fetch/retrieve get/download
    get/gain/acquire/earn get/become/go/turn/grow get/catch get/arrive/reach/come get/travel/go get/request
    get/achieve get/collect/pickup give/provide/offer/supply give/grant/assign give/issue give/return/throw
    send/submit/file send/mail/post send/ship/dispatch send/transfer take/bring/carry take/accept take/need
    take/last stop/prevent/block stop/quit/cease/end stop/halt stop/disable quit/resign/leave quit/exit/close
    keep/stay/remain keep/continue keep/maintain/preserve keep/store keep/last keep/leave
    keep/constantly/always/continually/repeatedly keep/hold save/store start/launch/open start/initiate
    start/originate/come end/complete/conclude end/expire run/execute run/operate/manage run/conduct/hold
    work/function/operate fix/correct fix/mend/patch fix/debug cure/heal handle/manage/address
    relieve/ease/soothe/alleviate/reduce calm/soothe increase/improve/strengthen increase/rise/grow/climb
    decrease/fall/drop/decline decrease/cut/minimize decrease/shrink decrease/simplify fall/collapse
    affect/impact/influence/effect harm/hurt/damage hurt/ache/sore/painful protect/secure/safeguard/guard
    merge/combine/join mix/combine/blend join/concatenate split/divide/separate sort/order/arrange
    organize/arrange/plan schedule/book/arrange connect/pair/attach sync/synchronize loop/iterate
    show/prove/demonstrate show/indicate/mean/signify represent/symbolize/mean show/say/state/read
    show/print/output show/list look/seem/appear ask/request talk/speak call/phone/ring call/name
    tell/inform/notify/alert teach/train learn/study remember/memorize understand/grasp decide/determine/pick
    consider/count/classify/regard want/need/wish like/love/enjoy rent/hire/lease hire/recruit
    fire/dismiss/sack charge/bill charge/recharge pay/settle repay/pay refund/repay owe/pay claim/deduct
    dispute/contest/challenge/appeal report/declare use/consume eat/consume use/redeem/apply/spend wash/clean
    cook/prepare/create heat/warm thaw/defrost cut/trim/prune cut/chop/slice grow/cultivate grow/develop
    develop/form develop/build destroy/ruin freeze/hang crash/fail shake/vibrate flash/blink/flicker leak/drip
    smell/stink/odor unclog/unblock/clear clog/block lose/misplace revert/undo pause/suspend/freeze
    reset/restore refresh/reload publish/post/release founded/establish/start invent/create live/reside
    live/survive die/death sell/sale lie/sit/locate include/cover include/come include/feature/involve
    include/hold exist/current/present analyze/analyse/analysis/examine evaluate/assess evaluate/calculate
    measure/gauge estimate/approximate summarize/synopsis/overview/recap outline/summarize shorten/condense
    rewrite/rephrase/reword proofread/check accelerate/faster/quicken help/aid/support participate/attend/join
    win/gain defeat/beat attack/invade limit/restrict/cap run/flow play/portray earn/create leave/depart
    ask/prompt click/press/hit/tap set/assign/put/configure set/create create/add show/see arrange/setup
    use/run put/use detect/identify visit/go feel/get feel/become seem/sound think/consider
    help/helpful/useful write/author put/translate exceed/surpass slow/decrease release/launch/publish
    happen/hold improve/better lose/loss photograph/photo navigate/steer factor/factorize form/build
    complete/done extend/prolong/lengthen keep/save postpone/delay/defer cancel/end approve/authorize
    allow/enable display/render compress/zip extract/unzip deploy/publish validate/verify invoke/call
    throw/raise deduct/subtract rotate/turn spoil/rot wilt/droop attract/draw repel/deter emit/release
    absorb/soak break/crack hurry/rush bother/annoy convince/persuade prove/show measure/determine
    decode/decipher write/express take/capture mark/flag view/watch kill/terminate sum/total delete/purge
    drain/empty refill/replenish greet/welcome apologize/apologise forbid/prohibit/ban tidy/declutter/organize
    scrub/clean reheat/warmup simplify/streamline debug/diagnose overwrite/replace convert/cast
    retry/reattempt transmit/spread bloom/flower/blossom evolve/develop collapse/crumble conquer/capture
    rule/govern/reign abolish/end enact/pass colonize/settle cite/reference motivate/encourage/inspire
    concentrate/focus focus/focussed practice/practise/rehearse exercise/workout/train prepare/ready
    orbit/circle/revolve
"""
_NOUNS = """
    purpose/aim/goal/objective/point purpose/function/role/job purpose/use
    effect/consequence/result/outcome/impact cause/reason importance/significance
    important/significant/essential/matter chance/probability/odds/likelihood
    way/method/technique/approach/strategy step/stage/phase process/procedure rule/regulation/law
    requirement/criteria/prerequisite duty/responsibility/obligation option/choice idea/suggestion
    idea/concept basic/fundamental/essential feature/characteristic/trait/property part/component/element
    part/section/portion item/element/entry item/thing/stuff/object example/sample/instance
    guide/tutorial/instruction difference/distinction relationship/relation/connection origin/source
    beginning/start term/word/phrase phrase/expression/idiom/saying story/tale plot/storyline/story book/novel
    poem/verse essay/paper article/post message/note letter/note dialogue/conversation speech/toast
    slogan/tagline/motto title/headline introduction/intro author/writer format/style format/form
    topic/subject theme/topic plan/schedule/routine/program plan/itinerary plan/tier schedule/timetable
    deadline/cutoff list/checklist chart/graph/plot job/position/role job/work/employment
    work/workplace/office coworker/colleague boss/supervisor staff/worker company/business/organization
    customer/client salary/pay/wage resume/cv meeting/call lawyer/attorney/solicitor contract/agreement
    document/paperwork/doc/papers id/identification money/cash/funds cost/fee cost/rate/fare cost/expense
    cost/money bill/invoice limit/maximum/cap discount/reduction coupon/voucher/promo/discount
    promo/promotion/promotional warranty/guarantee subscription/membership/plan order/purchase
    parcel/shipment/delivery courier/carrier carrier/provider seller/vendor/merchant cart/basket gift/present
    substitute/replacement/alternative check/cheque apartment/flat tenant/renter roommate/flatmate/housemate
    garden/yard couch/sofa tap/faucet stove/stovetop/hob trash/garbage/rubbish/bin toilet/loo closet/wardrobe
    rug/carpet lawn/grass soil/dirt mold/mould gas/gasoline/petrol/fuel plane/airplane/aeroplane/aircraft
    taxi/cab subway/metro/underground highway/motorway layover/stopover stroller/pushchair/pram diaper/nappy
    crib/cot pants/trousers sneaker/trainer sweater/jumper clothes/clothing mother/mom/mum father/dad
    grandmother/grandma/granny grandfather/grandpa teenager/teen baby/infant person/human/individual
    someone/person man/male woman/female senior/elderly beginner/novice/newbie student/pupil
    teacher/instructor university/college/uni course/class class/lesson exam/test/examination grade/mark/score
    homework/assignment doctor/gp vet/veterinarian dentist/dental medicine/drug/meds pill/tablet
    shot/vaccine/vaccination/jab flu/influenza illness/sickness/disease sick/ill stomach/tummy/belly pain/ache
    dose/dosage treatment/remedy surgery/operation abs/abdominal carb/carbohydrate vegetable/veggie/veg
    meal/dish drink/beverage noise/sound sound/audio size/dimension amount/quantity/number country/nation
    city/town world/earth/globe ocean/sea area/region place/location/spot border/boundary era/period/age
    war/conflict autumn/fall night/nighttime day/daytime soccer/football song/track game/match photo/pic
    math/arithmetic man/guy something/thing long/length deep/depth wide/width old/age weigh/weight
    tip/trick/hint risk/danger/hazard benefit/perk problem/challenge mistake/pitfall equipment/gear
    tool/utility app/program/software gadget/device hotel/accommodation flight/plane reservation/appointment
    ticket/pass fine/penalty income/earnings term/semester speech/talk review/feedback survey/questionnaire
    logo/emblem color/shade flavor/taste recipe/instruction impostor/imposter lb/pound dog/canine cat/feline
    puppy/pup stone/rock forest/woods king/monarch folder/directory/dir database/db repository/repo
    configure/config setting/preference/option parameter/param/argument/arg dictionary/dict environment/env
    administrator/admin authentication/auth documentation/docs specification/spec function/method
    script/program/code error/bug error/exception screen/display/monitor drive/disk computer/machine
    laptop/notebook cable/cord/lead earbud/earphone microphone/mic sheet/spreadsheet/worksheet sheet/tab
    slide/presentation link/url password/passcode notification/alert text/sms internet/web ram/memory
    regex/regexp temperature/temp account/acct appointment/appt statistics/stats laboratory/lab
    adviser/advisor adapter/adaptor diarrhea/diarrhoea yogurt/yoghurt aluminum/aluminium defense/defence
    offense/offence jewelry/jewellery judgment/judgement aging/ageing fulfil/fulfill anemia/anaemia
    sulfur/sulphur pediatrician/paediatrician omelet/omelette usa/america/american britain/british
    japan/japanese china/chinese europe/european africa/african france/french germany/german italy/italian
    spain/spanish india/indian greece/greek egypt/egyptian windscreen/windshield lorry/truck lift/elevator
    queue/line postcode/zipcode eggplant/aubergine zucchini/courgette cilantro/coriander shrimp/prawn
    cookie/biscuit skillet/pan flashlight/torch faucet/spigot hoover/vacuum duvet/comforter pacifier/dummy
    paycheck/paycheque pharmacy/chemist/drugstore paracetamol/acetaminophen checkup/physical photocopy/copy
    handbook/manual outage/downtime terminal/console formula/equation rome/roman canada/canadian
    australia/australian mexico/mexican russia/russian ireland/irish
"""
_QUALITIES = """
    fast/quickly/rapidly/speedy easy/basic/straightforward hard/tough/tricky short/brief/quick/concise
    big/huge/massive small/tiny/minor cheap/affordable/budget expensive/costly/pricey good/great/nice/decent
    good/beneficial/healthy good/suitable/appropriate/suited good/effective best/top/ideal/optimal
    best/greatest correct/right/appropriate correctly/properly/right bad/harmful/unhealthy bad/poor
    dangerous/unsafe/risky toxic/poisonous faulty/defective/broken broken/damaged normal/typical/usual/average
    common/typical/frequent main/key/central/principal/core/chief useful/helpful/handy famous/renowned
    funny/humorous/amusing scary/spooky/frightening/creepy afraid/scared/frightened angry/mad/upset
    tired/exhausted/fatigued/sleepy nervous/anxious/worried polite/courteous formal/professional
    informal/casual strange/weird/odd/unusual specific/particular/certain different/another/other/separate
    multiple/several/many whole/entire/complete/full/total completely/fully/totally/entirely
    immediately/instantly recently/lately latest/newest latest/last goodbye/farewell invite/invitation
    now/today/nowadays maximum/highest minimum/lowest last/final last/previous/past first/initial old/former
    next/upcoming/following potential/prospective/possible empty/blank same/identical enough/sufficient
    worth/worthwhile legal/lawful mandatory/compulsory/required eligible/entitled/qualify wet/damp loud/noisy
    slow/sluggish/laggy permanently/forever every/each every/all all/whole per/each/every 1/single
    under/below/beneath less/fewer less/lower more/extra more/higher/greater greater/larger
    inside/indoors/within outside/outdoors across/throughout/around/over near/close/around besides/except
    out/away not/without similar/like normal/regular/standard previous/earlier/older first/earliest/debut
    leak/leaky squeak/squeaky hereditary/inherited/genetic accidentally/mistakenly between/across/among
    after/following/thereafter away/off middle/mid greater/bigger left/remaining another/extra
    faulty/malfunctioning spoiled/rotten chilly/cold damp/moist tidy/neat ill/unwell dizzy/lightheaded
    sweet/sugary fake/counterfeit fraudulent/unauthorized unknown/unrecognized unknown/unfamiliar
    outdated/obsolete temporary/provisional mild/slight severe/serious contagious/infectious
    primarily/mainly/mostly seldom/rarely commonly/often almost/nearly lengthy/long engaging/interesting
    catchy/memorable heartfelt/sincere summer/summertime winter/wintertime spring/springtime
    probation/probationary charity/charitable eco/environmentally crispy/crisp/crunchy tasty/delicious
    clear/obvious rich/wealthy thin/slim exact/precise reliable/dependable/trustworthy safe/secure
    popular/common strong/powerful quiet/silent beautiful/pretty/lovely happy/glad sad/unhappy
    rude/impolite/disrespectful stuck/jammed/frozen worldwide/globally/global remote/remotely wood/wooden
    automatic/auto after/past small/tight rented/rental beforehand/ahead vanish/disappear mod/modulo
    limit/restriction dismantle/disassemble interfere/interference together/simultaneously v/volt
    diverge/divergent converge/convergent
"""
_GROUPS: defaultdict[str, set[int]] = defaultdict(set)
for _number, _group in enumerate(f"{_VERBS} {_NOUNS} {_QUALITIES}".split()):
    for _word in _group.split("/"):
        _GROUPS[meaning(_word)].add(_number)

KNOWN_WORDS = frozenset(_GROUPS)


def are_synonyms(one: str, other: str) -> bool:
    return one in _GROUPS and other in _GROUPS and not _GROUPS[one].isdisjoint(_GROUPS[other])
