"""Steps that give faces, hands and bodies their landmarks, and the events that come of those."""
