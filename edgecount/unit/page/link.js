// Talking to the unit over Wi-Fi that comes and goes.
const ANSWER_MS = 2500;
const AGAIN_MS = 300;

export const pause = (ms) => new Promise((done) => setTimeout(done, ms));

let heard = null; // the unit's last `presses`, and when that came by this phone's clock

export async function ask(path, options = {}) {
  const stopper = new AbortController();
  const timer = setTimeout(() => stopper.abort(), options.patienceMs ?? ANSWER_MS);
  try {
    const answer = await fetch(path, { signal: stopper.signal, ...options });
    if (answer.status === 401) location.assign("/sign-in");
    return { status: answer.status, body: await answer.json() };
  } catch {
    return { status: 0, body: null };
  } finally {
    clearTimeout(timer);
  }
}

// False for an answer that a later one has overtaken, and that would show the past.
export function hear({ presses }) {
  if (heard?.session === presses.session && heard.clock_s > presses.clock_s) return false;
  heard = { ...presses, atMs: performance.now() };
  return true;
}

const unitClockS = () => heard.clock_s + (performance.now() - heard.atMs) / 1000;

// Sends a press until its outcome is known, and gives null, or else why it did not count. The unit
// acts on each press once, as of when it was made, and refuses one that is over `latest_s` old.
export async function press(button, fields, onStatus, onDoubt) {
  const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
  const { session } = heard;
  const madeS = unitClockS();
  const body = new URLSearchParams({ ...fields, press: id, session, clock_s: madeS });
  for (;; await pause(AGAIN_MS)) {
    if (id in heard.done) return heard.done[id];
    if (heard.session !== session) return "The unit has restarted. Check the bar, and press again if need be.";
    if (heard.clock_s > madeS + heard.latest_s && !heard.busy) return "That press did not reach the unit. Press again.";
    if (unitClockS() > madeS + heard.latest_s) continue; // only the next status can tell
    const answer = await ask(`/${button}`, { method: "POST", headers: { "X-Edgecount": "1" }, body });
    if (answer.status === 200) {
      onStatus(answer.body);
      return null;
    }
    if (answer.status >= 400 && answer.status < 500) return answer.body.error;
    onDoubt();
  }
}
