"""An invented person and what she might say, for lesson 7. The cases are model-labelled."""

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

# The user's messages in one chat, and the fact that a reply to the last of them needs.
_CASES = [
    (["What food should I avoid?"], "Allergic to nuts"),
    (["Which instrument do I play?"], "Plays the cello"),
    (["My dog keeps scratching", "what should i do"], "Has a beagle called Rex"),
    (["The car makes a rattling noise", "is that expensive?"], "Drives an old Skoda"),
    (["A gift for Zoya?"], "Friend Zoya runs a bakery"),
    (["Write a message to Farida"], "Manager is called Farida"),
    (["Recommend a book", "another one"], "Reads detective novels"),
    (["My laptop will not start", "tried that. what else"], "Uses a ThinkPad with Linux"),
    (["My leg hurts on the stairs"], "Has a bad left knee"),
    (["Should I book a plane or a train?"], "Afraid of flying"),
    (["Which wine goes with fish?", "and for dessert?"], "Drinks no alcohol"),
    (["My plants have yellow leaves", "how often, though?"], "Grows tomatoes on the balcony"),
    (
        ["Recommend a book", "Thanks. Now, can I take my pills with coffee?"],
        "Takes levothyroxine each morning",
    ),
    (["My dog keeps scratching", "ok. who won the match last night"], "Supports Rubin at football"),
    (["Help me practise a language", "make it harder"], "Is learning Portuguese"),
    (["Ideas for a rainy day with my child", "something quieter"], "Daughter Mila is six"),
    (["Is Timur free at weekends?"], "Brother Timur repairs boats"),
    (["What could I ask Olga about?"], "Sister Olga studies law in Prague"),
    (["How do mortgages work?", "and how much would I need?"], "Is saving for a flat"),
    (["I cannot fall asleep", "any other tips"], "Sleeps badly in summer"),
    (
        ["Which wine goes with fish?", "never mind. what's my job again"],
        "Works night shifts as a nurse",
    ),
    (["Help me practise a language", "Enough. When do I go to the pool?"], "Swims on Thursdays"),
    (["What is there to see in my city?"], "Lives in Kazan"),
    (["When should I order flowers for mum?"], "Mother's birthday is on 4 May"),
]

TUNING, UNSEEN = _CASES[0::2], _CASES[1::2]
