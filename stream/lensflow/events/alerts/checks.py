"""Refuses a rule that waits for what a camera's steps cannot give."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from lensflow.core.errors import ConfigError, suggest
from lensflow.core.info import PipelineInfo
from lensflow.events.alerts.rules import AlertRule, AlertRules
from lensflow.system.label_suggestions import suggest_label
from lensflow.system.names import plain_label


def check_rules(rules: AlertRules, info: PipelineInfo, *, knows_its_events: bool) -> None:
    """Raise ConfigError. A user's step need not declare its events."""
    for name, rule in rules.items():
        types = _unknown(rule.types, [*info.event_types, "trigger"], "raise")
        if rule.names and knows_its_events and not info.named_labels:
            raise ConfigError(
                f"The alert '{name}' waits for a name, and this camera recognises nobody. "
                "Give it 'pipeline: objects', and leave out 'recognise: false'."
            )
        for fault in (*_answer_faults(rule, info), *(types if knows_its_events else ())):
            raise ConfigError(f"The alert '{name}' {fault}")


def check_labels(rules: AlertRules, upstream: PipelineInfo) -> None:
    """Raise ConfigError for a label that the steps before `events` do not find."""
    known = {*upstream.labels}
    if upstream.more_labels:
        if not upstream.detectors:
            return
        known.update(*(detector.labels for detector in upstream.detectors))
    for name, rule in rules.items():
        for fault in _unknown(rule.labels, known, "look for"):
            raise ConfigError(f"The alert '{name}' {fault}")


def _answer_faults(rule: AlertRule, info: PipelineInfo) -> Iterator[str]:
    for name, labels in rule.answers.items():
        if (classifier := info.classifiers.get(name)) is None:
            remedy = suggest(name, info.classifiers) if info.classifiers else "Add 'classify'."
            yield f"asks '{name}', which is none of this camera's classifiers. {remedy}"
            continue
        yield from _unknown(labels, classifier.labels, "give as an answer")
        is_in_time = "new" in info.event_types and not classifier.follows_events
        if not (is_in_time or rule.types or rule.is_about_the_frame(info)):
            yield f"cannot know the answer of '{name}'. Put 'events' after that 'classify' step."


def _unknown(wanted: Collection[str], known: Collection[str], verb: str) -> Iterator[str]:
    for each in wanted:
        if plain_label(each) not in map(plain_label, known):
            remedy = suggest_label(each, known)
            yield f"waits for '{each}', which this camera does not {verb}. {remedy}"
