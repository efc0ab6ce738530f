"""The held-out sets of `benchmarks.names` and `benchmarks.find`. Choose no setting on these.

A difference has the words of a right title, and then those of a title that is true but broader.
"""

# The set, the pattern of its classes that have the thing, and that of the ones left out as unsure.
SUBJECTS = {
    "corel1000/beach": ("beach", "", r"beach|\bsea\b|coast|shore|sand", "water|sky"),
    "corel1000/buildings": (
        "buildings",
        "",
        "building|architect|ruin|temple|monument|column|facade|palace|church",
        "stone|old town",
    ),
    "corel1000/flowers": ("flowers", "", "flower|petal|blossom", "plant"),
    "actions/throwing": ("throwing", "", "throw|pitcher|javelin|discus", "athlet|sport"),
    "actions/vaulting": ("vaulting", "", "vault|jump", "athlet|sport"),
    "caltech/keyboard": ("keyboard", "laptop", "keyboard", "keys|keypad"),
    "caltech/laptop": ("laptop", "", "laptop", "computer$"),
    "amazon/monitor": ("monitor", "laptop", "monitor|screen|display", "computer$"),
    "amazon/mouse": ("mouse", "", r"mouse\b(?! pointer)", "computer accessor"),
    "flowers102/sunflower": ("^sunflower", "", "sunflower", "yellow (flower|petal)"),
    "flowers102/rose": ("^rose", "", r"\brose", "petals"),
    "flowers102/hibiscus": ("hibiscus", "", "hibiscus", "tropical flower|stamen"),
    "flowers102/thistle": (
        "spear_thistle",
        "thistle|artichoke",
        "thistle",
        "(purple|spiky) flower",
    ),
    "birds/hummingbird": ("hummingbird|violetear", "", "hummingbird", "bird in flight"),
    "birds/gull": ("gull|kittiwake", "_tern|fulmar", "gull", "seabird|water bird|white bird"),
    "birds/woodpecker": ("woodpecker|flicker", "", "woodpecker", "tree trunk|bark"),
    "birds/grebe": ("grebe", "loon|merganser|mallard|gadwall", "grebe", "water|swimming"),
    "rsscn7/grass": ("Grass", "Field", "grass|meadow|lawn|pasture", "field|green"),
    "neu/crazing": ("crazing", "", "crack|craz", "rough|textur"),
    "neu/pitted": ("pitted", "", r"\bpit", "spots|speck|corros"),
    "sketch/horse": ("horse", "", "horse|pony", "farm animal|hoofed"),
    "cartoon/house": ("house", "", "house|cottage", "building|roof"),
    "art_painting/person": ("person", "", "person|people|portrait|face", "clothing|hair"),
    "photo/giraffe": ("giraffe", "", "giraffe", "wild animal|spotted"),
    "birds/white": (
        "ivory_gull|white_pelican|(caspian|elegant|forsters|common|least)_tern",
        "gull|tern|kittiwake|fulmar|albatross",
        r"\bwhite\b",
        "seabird|water bird",
    ),
    "birds/brown": (
        "(house|winter|carolina|marsh)_wren|(fox|song)_sparrow|brown_thrasher",
        "wren|sparrow|thrash|thrush|creeper|will|nighthawk|pipit|ovenbird|cuckoo|geococ|lark",
        r"\bbrown\b",
        "small bird",
    ),
    "flowers102/pink": (
        "pink_primrose|tree_mallow|siam_tulip|pink_yellow_dahlia|pelargonium",
        "rose|lotus|lily|azalea|camellia|cyclamen|petunia|phlox|aster|anemone|mallow|cape|sweet|"
        "orchid|cattleya|bougain|coneflower|carnation|hibiscus|foxglove|magnolia|gaura|protea",
        r"\bpink\b",
        "petals",
    ),
    "flowers102/orange": (
        "orange_dahlia|tiger_lily|english_marigold|blackberry_lily|californian_poppy",
        "marigold|gazania|blanket|fire|paradise|trumpet|wallflower|canna|barbeton|cress|peruvian",
        r"\borange\b",
        "petals",
    ),
}
# The photos that are altered, and the two kinds of words.
STYLES = {
    "cyanotype": ("corel1000", "cyanotype|blue|cool|duotone", "monochrom|tint"),
    "kaleidoscope": ("birds200", "kaleidoscop|mirror|symmetr", "abstract|pattern"),
    "swirled": ("corel1000", "swirl|twirl|distort|warp|spiral", "abstract"),
    "shaken": ("yosemite", "blur|less sharp|shake", "out.of.focus"),
    "scan_lines": ("flowers-train", "scan lines|stripe|horizontal lines|interlac", "lines|dark"),
    "stained_glass": ("flowers-train", "stained glass|mosaic|cells|polygon", "abstract|pattern"),
    "rain": ("corel1000", r"\brain|streak", "lines|scratch"),
    "glitch": ("caltech", "glitch|corrupt|colour fring|chromatic", "distort"),
}
MARKS = {
    "heart": ("corel1000/*/*", "heart", "icon|symbol|sticker|emoji|red shape"),
    "tick": ("rsscn7/*/*", r"\btick|check ?mark", "icon|symbol|green (shape|line|mark)"),
    "play_button": ("yosemite/*/*", "play (button|icon|symbol)", "icon|symbol|button|circle"),
    "crosshair": ("neu/*/*", "crosshair|target|reticle", "icon|symbol|cross|circle"),
    "price_tag": ("office_caltech/amazon/*/*", "price", "label|tag|text|number|sticker"),
    "web_address": ("birds200/test/*/*", "web address|watermark|text|lettering", "caption"),
    "colour_chart": ("flowers102/val/*/*", "colour (chart|checker|swatch)", "squares|grid|checker"),
    "bars": ("corel1000/*/*", "barcode", "label|stripes|vertical lines|sticker"),
    "pointer": ("yosemite/*/*", "pointer|cursor|arrow", "icon|symbol|white shape"),
    "question_mark": ("birds200/test/*/*", "question mark", "icon|symbol|orange shape"),
    "map_pin": ("rsscn7/*/*", r"\bpin\b|(map|location) marker", "icon|symbol|marker|blue shape"),
    "clock_time": ("neu/*/*", "time|number|digits", "text|lettering|caption"),
}

# Each collection's files and how many, its subjects and marks by phrase, phrases for what it lacks,
# and the things of other collections whose examples it lacks.
COLLECTIONS = {
    "amazon": (
        ("office_caltech/amazon/*/*", 600),
        {"keyboard": "keyboard", "laptop": "laptop", "monitor": "monitor", "mouse": "mouse"},
        {"price tag": "price_tag", "heart": "heart", "question mark": "question_mark"},
        ["banana", "sofa", "map pin", "camel"],
        ["dandelion", "diver", "map pin", "crosshair"],
    ),
    "actions": (
        ("actions/train/*/*", 600),
        {"climber": "climbing", "diver": "diving", "racing car": "racing", "angler": "fishing"},
        {"play button": "play_button", "colour chart": "colour_chart", "map pin": "map_pin"},
        ["piano", "sandwich", "question mark", "owl"],
        ["laptop", "rose", "heart", "question mark"],
    ),
    "flowers-val": (
        ("flowers102/val/*/*", 1020),
        {
            "dandelion": "dandelion",
            "water lily": "water_lily",
            "rose": "^rose",
            "thistle": "thistle",
        },
        {"barcode": "bars", "mouse pointer": "pointer", "timestamp": "clock_time"},
        ["tractor", "lighthouse", "play button", "sheep"],
        ["keyboard", "racing car", "play button", "map pin"],
    ),
    "yosemite": (
        ("yosemite/*/*", 600),
        {},
        {"web address": "web_address", "check mark": "tick", "crosshair": "crosshair"},
        ["submarine", "barcode", "cake", "tiger"],
        ["monitor", "water lily", "colour chart", "price tag"],
    ),
    "corel-scenes": (
        ("corel1000/*/*", 1000),
        {"beach": "beach", "mountain": "mountains"},
        {},
        ["helicopter", "crosshair", "snooker table", "panda"],
        ["mouse", "keyboard", "check mark", "mouse pointer"],
    ),
}
