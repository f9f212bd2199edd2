"""Small talk that fills a context, and needs nothing that was said before it."""

TURNS = {
    "How do clouds form?": (
        "Clouds form when warm, moist air rises and cools until it reaches its dew point. Water vapour "
        "then condenses on tiny particles such as dust or sea salt, forming droplets. When billions of "
        "these droplets gather they become visible. Different heights and air movements give different "
        "shapes, such as cumulus, stratus and cirrus. When droplets merge and grow heavy enough, they "
        "fall as rain or snow, depending on the temperature of the air beneath the cloud."
    ),
    "What is a sonnet?": (
        "A sonnet is a poem of fourteen lines, usually in iambic pentameter. The Italian form has an "
        "octave and a sestet, with a turn between them. The English form has three quatrains and a "
        "closing couplet. Petrarch made the form famous in the 14th century, and Shakespeare wrote 154 of"
        " them. Poets still use it today because its small size forces a single argument to be made with "
        "great economy and a clear change of direction."
    ),
    "How do I boil an egg?": (
        "Place the eggs in a pan and cover them with cold water. Bring it to a boil, then lower the heat."
        " Cook for six minutes for a soft yolk or ten minutes for a hard one. Move the eggs to ice water "
        "at once so that they stop cooking and are easier to peel. Older eggs peel more easily than very "
        "fresh ones, and a little salt in the water helps if a shell cracks."
    ),
    "Why is the sky blue?": (
        "Sunlight contains all colours, and the molecules of the air scatter short wavelengths far more "
        "than long ones. This is called Rayleigh scattering. Blue light is therefore sent in every "
        "direction and reaches your eyes from the whole sky. At sunset the light crosses much more air, "
        "so the blue is scattered away and reds and oranges remain. Violet is scattered even more, but "
        "our eyes are less sensitive to it."
    ),
    "What is inflation?": (
        "Inflation is a general rise in prices over time, which lowers what money can buy. It is measured"
        " with a basket of goods in the consumer price index. It may come from strong demand, from rising"
        " costs or from growth in the money supply. Central banks usually aim for about two percent a "
        "year, and raise interest rates when it runs higher than that for long."
    ),
    "How does a zipper work?": (
        "A zipper has two rows of teeth, each with a bump on one side and a hollow on the other. The "
        "slider holds a channel shaped like a Y. Pulled one way, it guides the rows together at just the "
        "angle at which each bump drops into the hollow of the tooth opposite. Pulled the other way, a "
        "wedge inside it parts them again. A closed zipper is strong because no tooth can move unless its"
        " neighbours do."
    ),
    "What causes the tides?": (
        "The Moon pulls more strongly on the near side of the Earth than on the far side, which stretches"
        " the oceans into two bulges. As the Earth turns, a coast passes through both, and so has about "
        "two high tides a day. The Sun adds a smaller pull of its own. When the two line up the tides are"
        " large, and when they stand at a right angle the tides are small. The shape of a bay can magnify"
        " them greatly."
    ),
    "Why do leaves change colour?": (
        "Leaves are green because of chlorophyll, which a tree keeps replacing all summer. As the days "
        "shorten, it stops doing so and draws the nutrients back into its branches. Yellow and orange "
        "pigments that were there all along then show through. Some trees also make red pigments from the"
        " sugar that is trapped in the leaf, so sunny days and cool nights bring the brightest colours "
        "before the leaves fall."
    ),
    "How does a fridge stay cold?": (
        "A fridge moves heat from its inside to the room. A liquid evaporates in pipes behind the inner "
        "wall, and takes up heat as it does so. A compressor then squeezes the vapour until it is hotter "
        "than the room, so that it gives off its heat through the coils at the back and turns liquid "
        "again. A narrow tube lowers its pressure, and the cycle starts over. A thermostat decides when "
        "the compressor runs."
    ),
    "What makes a violin sound as it does?": (
        "The bow grips a string and lets it slip hundreds of times a second. The string by itself moves "
        "very little air, so the bridge passes its vibration to the wooden body, whose plates act as a "
        "loudspeaker. The body favours some frequencies over others, and that pattern gives each "
        "instrument its voice. The player shapes the tone through the speed of the bow, its pressure and "
        "its distance from the bridge."
    ),
    "How do bees find flowers?": (
        "Scouts search widely, guided by colour and scent. One that finds a good patch flies home and "
        "dances on the comb. The direction of her dance shows the angle between the flowers and the sun, "
        "and its length shows the distance. Other bees follow her in the dark, smell the nectar on her, "
        "and then fly out to look for themselves. The richer the patch, the longer she dances and the "
        "more bees she recruits."
    ),
}
