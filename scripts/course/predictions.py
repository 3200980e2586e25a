"""A lesson's two sections that belong together: the questions near its start, and their answers."""

import re

HEADINGS = {"Predict": "Answers", "先预测": "答案"}


def section(text: str, heading: str) -> re.Match[str] | None:
    """Its first group is what follows the heading."""
    return re.search(rf"^## {heading}\n(.*?)(?=^## |\Z)", text, re.MULTILINE | re.DOTALL)


def questions_and_answers(text: str) -> tuple[re.Match[str], re.Match[str] | None] | None:
    for heading, twin in HEADINGS.items():
        if questions := section(text, heading):
            return questions, section(text, twin)
    return None


def are_unanswered(prose: str) -> bool:
    found = questions_and_answers(prose)
    if found is None:
        return False
    asked, answered = (re.findall(r"(?m)^\d+\. ", each[1]) if each else None for each in found)
    return answered is None or (bool(asked) and asked != answered)
