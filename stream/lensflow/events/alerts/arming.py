"""Whether a rule may raise an alert now."""

from __future__ import annotations

import math
from datetime import datetime

from lensflow.core.step import StepContext
from lensflow.events.alerts.rules import AlertRule
from lensflow.system.times import zone_named


def is_armed(rule: AlertRule, context: StepContext, unix_time: float) -> bool:
    """By the camera's switch, the site's mode, and the rule's hours and days."""
    controls = context.controls()
    in_mode = not rule.modes or controls.mode in rule.modes
    local = datetime.fromtimestamp(unix_time, zone_named(controls.time_zone))
    return controls.alerts and in_mode and rule.is_armed(local)


def take_turn(name: str, rule: AlertRule, context: StepContext, now: float) -> bool:
    """Whether the rule's cooldown is over. If so, the next one begins."""
    if now - context.alerted_at.get(name, -math.inf) < rule.cooldown:
        return False
    context.alerted_at[name] = now
    return True
