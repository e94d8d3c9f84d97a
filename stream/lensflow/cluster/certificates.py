"""Has workers go by the certificates that the driver remembers.

A worker's questions travel in its Report, and the answers in the next Poll.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from typing import Any

from lensflow.cluster.messages import LEASE_SECONDS, Answer, Question
from lensflow.core.errors import CertificateError
from lensflow.core.events import unique_id
from lensflow.system.certificates import CertificateMemory


class DriversMemory:
    """On a worker: a CertificateMemory for any thread but the event loop's, where it is made."""

    def __init__(self, on_question: Callable[[], None]) -> None:
        self._loop, self._on_question = asyncio.get_running_loop(), on_question
        self._unsent: list[Question] = []
        self._waiting: dict[str, Future[Answer]] = {}

    def recall(self, server: str) -> dict[str, str]:
        return self._ask("recall", server) or {}

    def settle(self, server: str, known: dict[str, str], trusted: str) -> None:
        self._ask("settle", server, known, trusted)

    def pin_or_refuse(self, server: str, fingerprint: str) -> None:
        self._ask("pin_or_refuse", server, fingerprint)

    def take(self) -> list[Question]:
        questions, self._unsent = self._unsent, []
        return questions

    def hear(self, answers: Mapping[str, Answer]) -> None:
        for name, answer in answers.items():
            if waiting := self._waiting.pop(name, None):
                waiting.set_result(answer)

    def _ask(self, method: str, *arguments: Any) -> dict[str, str] | None:
        question = Question(id=unique_id(), method=method, arguments=arguments)
        self._waiting[question.id] = waiting = Future[Answer]()
        self._loop.call_soon_threadsafe(self._add, question)
        try:
            answer = waiting.result(LEASE_SECONDS)
        except TimeoutError:
            self._waiting.pop(question.id, None)
            raise CertificateError(
                "its certificate cannot be checked while the cluster's driver does not answer."
            ) from None
        if answer.refusal:
            raise CertificateError(answer.refusal)
        return answer.entry

    def _add(self, question: Question) -> None:
        self._unsent.append(question)
        self._on_question()


async def answer(memory: CertificateMemory, questions: Sequence[Question]) -> dict[str, Answer]:
    """On the driver: the answers, by their questions' ids."""

    def answer_to(question: Question) -> Answer:
        try:
            return Answer(entry=getattr(memory, question.method)(*question.arguments))
        except CertificateError as error:
            return Answer(refusal=str(error))

    return {each.id: await asyncio.to_thread(answer_to, each) for each in questions}
