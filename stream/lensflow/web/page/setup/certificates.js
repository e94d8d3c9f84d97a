// @ts-check
// The servers whose TLS certificate has changed, each with a way to accept the new one.

import { get, send } from "../api.js";
import { fill, html } from "../dom.js";
import { site } from "../site.js";
import { eachSeconds, watch } from "../watch.js";
import { button, confirmed } from "../widgets.js";

const REFRESH_SECONDS = 3;
const WARNING = "Whoever holds it will be sent the password. Accept it only if you know why it changed, as after a reset of the camera.";

/**
 * @param {{server: string, fingerprint: string}} refused
 * @param {() => void} onAccepted
 */
function cardOf(refused, onAccepted) {
  const fault = html("p", { class: "fault", role: "alert" });
  const accept = async () => {
    if (!(await confirmed(`Accept the new certificate of ${refused.server}?`, WARNING, "Accept"))) return;
    await send("POST", "page/certificates", refused).then(onAccepted, (error) => fill(fault, error.message));
  };
  return html(
    "section",
    { class: "card stack" },
    html("h2", {}, `${refused.server} has another certificate`),
    html("p", {}, "Nothing is sent to it, because another machine may have taken its place. Compare this SHA-256 fingerprint with the one in its own settings."),
    html("code", { style: { "overflow-wrap": "anywhere" } }, refused.fingerprint),
    html("div", { class: "controls" }, site.editable ? button("Accept the new certificate", accept) : "To accept it, run the command in the log."),
    fault,
  );
}

/** @param {AbortSignal} signal */
export function refusedCertificates(signal) {
  const node = html("div", { class: "stack", hidden: true });
  const refused = watch(signal, {
    read: () => get("page/certificates"),
    outdated: eachSeconds(REFRESH_SECONDS),
    show(servers) {
      fill(node, servers.map((each) => cardOf(each, refused.refresh)));
      node.hidden = !servers.length;
    },
  });
  return node;
}
