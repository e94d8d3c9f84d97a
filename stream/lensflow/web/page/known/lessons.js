// @ts-check
// The examples that this page has made from visits, by the visit's object. Stored events do not get a name
// afterwards, so this is how a visit shows the one that it has just been given.

export const lessons = new Map();

export function keepLessonsAmong(examples) {
  for (const [objectId, { id }] of lessons) if (!examples.some((each) => each.id === id)) lessons.delete(objectId);
}
