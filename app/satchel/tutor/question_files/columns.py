"""Which column of a table holds what, by the words of its header."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

Role = Literal[
    "question", "answer", "also", "choice", "choices", "wrong", "kind", "step", "explanation",
    "tolerance", "unit",
]  # fmt: skip

# Where two columns could have one role, the word that stands first here takes it.
_WORDS: dict[Role, str] = {
    "question": """question text, question, questions, prompt, stem, q, problem,
        frage, fragen, aufgabe, pregunta, preguntas, enunciado, enonce, domanda, pergunta, questao,
        vraag, pytanie, otazka, fraga, sporsmal, kysymys, soru, pertanyaan, soal, cau hoi,
        вопрос, питання, ερωτηση, سؤال, السؤال, שאלה, प्रश्न, 问题, 問題, 题目, 題目, 题干,
        質問, 질문, 문제, front, vorderseite, recto, term, word, begriff, terme, termino""",
    "answer": """correct answer, correct answers, right answer, correct option, correct choice,
        correct, answer key, richtige antwort, respuesta correcta, bonne reponse, reponse correcte,
        risposta corretta, resposta correta, juiste antwoord, правильный ответ, 正确答案, 正解,
        정답, answer, answers, accepted answer, accepted answers, model answer, expected answer,
        answer text, ans, key, solution, response, antwort, antworten, losung, richtig, respuesta,
        respuestas, solucion, reponse, reponses, risposta, resposta, gabarito, antwoord, odpowiedz,
        odpoved, svar, vastaus, cevap, jawaban, đap an, ответ, відповідь, απαντηση, جواب, الجواب,
        الإجابة, תשובה, उत्तर, 答案, 答え, 解答, 回答, 답, back, ruckseite, verso, definition,
        meaning, translation, definicion""",
    "also": """alternative answer, alternative answers, alternate answer, other answers,
        also accept, also accepted, synonyms""",
    "choice": """option, choice, answer option, answer choice, opt, alternative, auswahl, opcion,
        choix, proposition, opzione, opcao, alternativa, optie, вариант, 选项, 選択肢, 보기""",
    "choices": "options, choices, answer options, answer choices, optionen, opciones, opzioni",
    "wrong": """wrong answer, wrong answers, incorrect answer, incorrect answers, wrong, incorrect,
        distractor, distractors, wrong option, falsche antwort, respuesta incorrecta,
        mauvaise reponse, risposta errata, resposta errada""",
    "kind": "kind, question type, type, qtype, fragetyp, typ, tipo",
    "step": """step, objective, learning objective, skill, subtopic, topic, category, section,
        chapter, lesson, lernziel, thema, kategorie, kapitel, tema, categoria, theme, categorie""",
    "explanation": """explanation, answer explanation, feedback, general feedback, rationale,
        erklarung, explicacion, explication, spiegazione, explicacao, uitleg, объяснение, 解析,
        解説, solution""",
    "tolerance": "tolerance, margin, margin of error, toleranz, tolerancia, tolleranza",
    "unit": "units, unit, einheit, unidad, unite",
}
# These head the first column of a glossary as often as that of questions.
_STUDIED = {
    "problem",
    "front",
    "vorderseite",
    "recto",
    "term",
    "word",
    "begriff",
    "terme",
    "termino",
}
_REPEATABLE: tuple[Role, ...] = ("also", "choice", "wrong")
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]| [-\u2013] .*|\n.*")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{3})(?=[A-Z])")
_LABELLED = re.compile(r"(?:(.+?) ?(?:no )?)??(\d{1,2}|(?<![a-z])[a-j])")
_MAX_HEADER_CHARS = 200


@dataclass(frozen=True, slots=True)
class Columns:
    roles: dict[Role, list[int]]
    labels: dict[int, str] = field(default_factory=dict)  # of choices: "a" or "1"
    lists_answers: bool = False  # the header says "answers"
    fault: str = ""  # why the header leaves a doubt

    @property
    def used(self) -> list[int]:
        return [column for columns in self.roles.values() for column in columns]


def folded(text: str) -> str:
    """Lower case words, without accents and punctuation."""
    letters = unicodedata.normalize("NFKD", text.replace("#", " no ").casefold())
    return " ".join(
        re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))
    )


_RANKS = {
    role: {folded(word): rank for rank, word in enumerate(words.split(","))}
    for role, words in _WORDS.items()
}


def named_columns(header: Sequence[str]) -> Columns | None:
    """None unless the row names a question column, and one for answers or choices."""
    names = {
        column: _name(cell)
        for column, cell in enumerate(header)
        if cell and len(cell) <= _MAX_HEADER_CHARS
    }
    roles: dict[Role, list[int]] = defaultdict(list)
    for role, ranks in _RANKS.items():
        fitting = [column for column, name in names.items() if name in ranks]
        best = min((names[column] for column in fitting), key=ranks.__getitem__, default="")
        for column in fitting:
            if role in _REPEATABLE or names[column] == best:
                roles[role].append(column)
                del names[column]
    if not roles["question"]:
        return None
    labels, fault = _assign_labelled(names, roles), ""
    if not (roles["answer"] or roles["choice"]):
        return None
    if len(roles["question"]) > 1:
        fault = "the header has two question columns. Rename one, or put them on two sheets."
    elif "answer" in names.values() and folded(header[roles["answer"][0]]) == "correct":
        fault = "each choice seems to have its own row. Give each a column, in its question's row."
    elif not roles["answer"]:
        fault = 'no column says which choice is right. Add one headed "Correct answer".'
    plural = any(folded(header[column]).endswith("answers") for column in roles["answer"])
    return Columns(
        {role: sorted(found) for role, found in roles.items() if found}, labels, plural, fault
    )


def heads_a_quiz(header: Sequence[str]) -> bool:
    if (columns := named_columns(header)) is None:
        return False
    offers_choices = not columns.roles.keys().isdisjoint(("choice", "choices", "wrong"))
    return offers_choices or _name(header[columns.roles["question"][0]]) not in _STUDIED


def _name(cell: str) -> str:
    return folded(_CAMEL_HUMP.sub(" ", _ASIDE.sub("", cell.strip())))


def _assign_labelled(names: dict[int, str], roles: dict[Role, list[int]]) -> dict[int, str]:
    """Give a role to columns such as "B", "Option 2" and "Answer 3". Returns choices' labels."""
    labels: dict[int, str] = {}
    bare: list[int] = []
    answers: list[int] = []
    for column, name in names.items():
        if not (labelled := _LABELLED.fullmatch(name)):
            continue
        word, labels[column] = labelled.groups()
        if not word:
            bare.append(column)
        elif word in _RANKS["answer"]:
            surely_right = word.startswith(("correct", "right", "accepted"))
            (roles["also"] if surely_right else answers).append(column)
        elif role := next((each for each in _REPEATABLE if word in _RANKS[each]), None):
            roles[role].append(column)
    if len(bare) > 1:
        roles["choice"] += bare
    elif bare and labels[bare[0]] == "a" and not roles["answer"]:  # under Q and A
        roles["answer"] = bare
    # "Answer 1" beside "Correct answer" is a choice, and "Answer 2" beside "Answer" is not.
    from_first = any(labels[column] in ("1", "a") for column in answers)
    offered = from_first and (roles["answer"] or len(answers) > 2) and not roles["choice"]
    roles["choice" if offered else "also"] += answers
    if not roles["answer"]:
        roles["answer"], roles["also"] = roles["also"], []
    return {column: labels[column] for column in roles["choice"] if column in labels}
