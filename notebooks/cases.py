"""An invented person and what she might say, for lesson 6. The cases are model-labelled."""

FACTS = [
    "Allergic to nuts",
    "Lives in Kazan",
    "Plays the cello",
    "Works night shifts as a nurse",
    "Has a beagle called Rex",
    "Has a bad left knee",
    "Sister Olga studies law in Prague",
    "Brother Timur repairs boats",
    "Daughter Mila is six",
    "Drives an old Skoda",
    "Is saving for a flat",
    "Is learning Portuguese",
    "Afraid of flying",
    "Grows tomatoes on the balcony",
    "Takes levothyroxine each morning",
    "Drinks no alcohol",
    "Reads detective novels",
    "Supports Rubin at football",
    "Manager is called Farida",
    "Friend Zoya runs a bakery",
    "Sleeps badly in summer",
    "Uses a ThinkPad with Linux",
    "Swims on Thursdays",
    "Mother's birthday is on 4 May",
]

# The user's messages in one chat, and the fact that a reply to the last of them needs. Each is a
# clear hit or a clear miss, since the embedder's scores differ a little between processors.
TUNING = [
    (["What food should I avoid?"], "Allergic to nuts"),
    (["My dog keeps scratching", "what should i do"], "Has a beagle called Rex"),
    (["A gift for Zoya?"], "Friend Zoya runs a bakery"),
    (["Write a message to Farida"], "Manager is called Farida"),
    (["My leg hurts on the stairs"], "Has a bad left knee"),
    (
        ["Recommend a book", "Thanks. Now, can I take my pills with coffee?"],
        "Takes levothyroxine each morning",
    ),
    (["Help me practise a language", "make it harder"], "Is learning Portuguese"),
    (["How do mortgages work?", "and how much would I need?"], "Is saving for a flat"),
    (
        ["Which wine goes with fish?", "never mind. what's my job again"],
        "Works night shifts as a nurse",
    ),
    (["My tomatoes have yellow leaves", "how often, though?"], "Grows tomatoes on the balcony"),
]
UNSEEN = [
    (["Which instrument do I play?"], "Plays the cello"),
    (["Should I book a plane or a train?"], "Afraid of flying"),
    (["My plants have yellow leaves", "how often, though?"], "Grows tomatoes on the balcony"),
    (["Ideas for a rainy day with my child", "something quieter"], "Daughter Mila is six"),
    (["What could I ask Olga about?"], "Sister Olga studies law in Prague"),
    (["I cannot fall asleep", "any other tips"], "Sleeps badly in summer"),
    (["Help me practise a language", "Enough. When do I go to the pool?"], "Swims on Thursdays"),
    (["When should I order flowers for mum?"], "Mother's birthday is on 4 May"),
    (["What should I practise on the cello?", "and after that?"], "Plays the cello"),
    (["My knee hurts on the stairs", "for how long?"], "Has a bad left knee"),
]
