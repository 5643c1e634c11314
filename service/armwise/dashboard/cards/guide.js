// What an experiment without decisions shows: the two calls that start it.

import { adminKey } from "../api.js";
import { html } from "../dom.js";
import { card } from "../parts.js";

const { li, ol, pre } = html;

function curl(route, body) {
  const key = adminKey.get() ? ' -H "Authorization: Bearer $ARMWISE_API_KEY"' : "";
  return pre(`curl ${new URL(route, location)}${key} \\\n  -d '${JSON.stringify(body)}'`);
}

export function guideCard({ experiment, results }) {
  const request = {
    experiment: experiment.name,
    ...(!experiment.arms.length && { arms: ["a", "b"] }),
    ...(experiment.sticky && { user_id: "u1" }),
    ...(results.states && { state: "start" }),
  };
  const reward = { decision_id: "…", ...(experiment.reward.kind === "numeric" && { value: 24.9 }) };
  return card(
    { id: "guide", title: "Two calls start it" },
    ol(
      li("Ask which arm to show.", curl("choose", request)),
      li("If it pays off, send back the reply's decision_id. If not, do nothing.", curl("reward", reward)),
    ),
  );
}
