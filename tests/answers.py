"""A model that answers each small question by its name, whatever order they are asked in."""

from memory_tools.noticing.questions import questions

USUAL = {"intent": "NONE", "news": "Tells: Nothing.", "pair": "BOTH", "claim": "NONE", "plan": "no"}


def answering(model, reply="OK.", **answers):
    """An answer is a text, an error, or a function of what was asked. Returns all that is asked."""
    names, asked = {question["rule"]: name for name, question in questions().items()}, []

    def step(request):
        model.script.append(step)
        name, text = names.get(request.messages[0].text, "reply"), request.messages[-1].text
        asked.append((name, text))
        answer = (USUAL | {"reply": reply} | answers).get(name, "")
        return answer(text) if callable(answer) else answer

    model.script = [step]
    return asked
