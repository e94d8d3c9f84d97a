// @ts-check
// Says when a camera's alerts are sent nowhere.

import { html } from "../dom.js";
import { cameraNamed, follow, site } from "../site.js";
import { destinationAddress } from "./destination-list.js";

export function destinationNote(name, signal) {
  const add = site.editable && html("a", { href: destinationAddress("ntfy") }, "Send them to a phone");
  const node = html("p", { class: "warning" }, "This camera’s alerts have no destination, so they show only on this page. ", add);
  follow(() => {
    node.hidden = cameraNamed(name)?.alert_destinations?.length !== 0;
  }, signal);
  return node;
}
