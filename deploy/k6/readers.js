// Simulated readers for k6, with late and repeated rewards. docs/loadtest.md has the settings.
//
//   k6 run -e URL=http://127.0.0.1:8000 -e RATE=1000 -e DURATION=60 deploy/k6/readers.js
import { sleep } from "k6";
import exec from "k6/execution";
import http from "k6/http";
import { Counter, Gauge, Rate } from "k6/metrics";

const SERVICE = (__ENV.URL || "http://127.0.0.1:8000").replace(/\/+$/, "");
const RATE = Number(__ENV.RATE || 1000);
const DURATION = Number(__ENV.DURATION || 60);
const DELAY = Number(__ENV.DELAY || 1);
const MAX_P99 = Number(__ENV.MAX_P99 || 50);

const ARMS = Array.from({ length: 20 }, (_, index) => `arm-${index + 1}`);
const BEST_CLICK_RATE = 0.1;
const REPEATS = 0.1;
const DELAY_CUTOFF = 5;
const PATIENCE = 30;
const LONGEST_VISIT = Math.ceil(DELAY_CUTOFF * DELAY) + 2 * PATIENCE + 20;

// A reader who clicks holds a virtual user until the reward is in.
const USERS = Math.ceil(20 + RATE * (1.5 * BEST_CLICK_RATE * DELAY + 0.05));

export const options = {
  scenarios: {
    readers: {
      executor: "constant-arrival-rate",
      rate: RATE,
      duration: `${DURATION}s`,
      preAllocatedVUs: USERS,
      maxVUs: 4 * USERS,
      gracefulStop: `${LONGEST_VISIT}s`,
    },
  },
  thresholds: {
    "http_req_duration{name:choose}": [`p(99)<${MAX_P99}`],
    http_req_failed: ["rate<0.001"],
    degraded: ["rate<0.001"],
    rewards_lost: ["count==0"],
    dropped_iterations: [`count<=${Math.ceil(0.001 * RATE * DURATION)}`],
  },
  summaryTrendStats: ["med", "p(90)", "p(99)", "p(99.9)", "max"],
};

const degraded = new Rate("degraded");
const rewardsLost = new Counter("rewards_lost");
const driverDecisions = new Counter("driver_decisions");
const driverRewards = new Counter("driver_rewards");
const serviceDecisions = new Gauge("service_decisions");
const serviceRewards = new Gauge("service_rewards");

const firstKey = (list) => (list || "").split(",").map((key) => key.trim()).find(Boolean);
const ADMIN_KEY = firstKey(__ENV.ARMWISE_ADMIN_KEY);
const API_KEY = firstKey(__ENV.ARMWISE_API_KEY) || ADMIN_KEY;

function call(name, key, method, path, body) {
  const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };
  const content = body ? JSON.stringify(body) : null;
  return http.request(method, SERVICE + path, content, { headers, tags: { name }, timeout: "5s", redirects: 0 });
}

function admin(method, path, body) {
  const reply = call("admin", ADMIN_KEY, method, `/experiments/${path}`, body);
  if (reply.status < 200 || reply.status > 299) {
    exec.test.abort(`${method} /experiments/${path}: ${reply.body || reply.error}`);
  }
  return reply;
}

// Machines that are given the same RUN share one experiment. The prefix keeps them off any real one.
export function setup() {
  const experiment = `loadtest-${__ENV.RUN || crypto.randomUUID()}`;
  admin("PUT", encodeURIComponent(experiment), { arms: ARMS, reward: { window_seconds: LONGEST_VISIT } });
  return experiment;
}

export default function (experiment) {
  const reply = call("choose", API_KEY, "POST", "/choose", { experiment });
  if (reply.status !== 200) return;
  const { decision_id, arm, mode } = reply.json();
  const recorded = mode === "policy";
  degraded.add(mode === "degraded");
  if (recorded) driverDecisions.add(1);
  if (Math.random() >= (BEST_CLICK_RATE * (ARMS.indexOf(arm) + 1)) / ARMS.length) return;

  sleep(DELAY * Math.min(-Math.log(1 - Math.random()), DELAY_CUTOFF));
  const outcome = reward(decision_id);
  if (recorded) (["accepted", "duplicate"].includes(outcome) ? driverRewards : rewardsLost).add(1);
  // If the repeat is news to the service, it has forgotten the first.
  if (Math.random() < REPEATS && reward(decision_id) === "accepted" && outcome) rewardsLost.add(1);
}

function reward(decision_id) {
  for (const deadline = Date.now() + 1000 * PATIENCE; Date.now() < deadline; sleep(0.25 + Math.random() / 2)) {
    const reply = call("reward", API_KEY, "POST", "/reward", { decision_id });
    if (reply.status === 200) return reply.json("outcome");
    if (reply.status >= 400 && reply.status < 500 && reply.status !== 429) break;
  }
  return null;
}

export function teardown(experiment) {
  const results = call("admin", ADMIN_KEY, "GET", `/experiments/${experiment}/results`);
  if (results.status === 200) {
    serviceDecisions.add(results.json("decisions"));
    serviceRewards.add(results.json("rewards"));
  }
  // Other machines may still be using a shared one.
  if (!__ENV.RUN) admin("DELETE", experiment);
}
