"""Steps for faces and people: parsing, landmarks and mattes."""
