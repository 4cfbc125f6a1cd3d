// Reaching a driver who is watching the trees. A browser allows all this only after a tap.
const BEEP_EVERY_MS = 2000;
const BEEP_S = 0.4;
const BEEP_HZ = 1400; // above a diesel's noise

let audio = null;
let wakeLock = null;
let sounding = null;
let silenced = null;

// The Wake Lock API is for HTTPS pages only, and a hotspot's is plain HTTP. But browsers also stay
// awake while they play a live video stream, however small.
async function keepAwake(video) {
  if (!video.srcObject) {
    const canvas = Object.assign(document.createElement("canvas"), { width: 16, height: 16 });
    const paint = () => canvas.getContext("2d").fillRect(0, 0, 16, 16);
    paint();
    video.srcObject = canvas.captureStream();
    setInterval(paint, 1000);
  }
  video.play().catch(() => {});
  if (wakeLock?.released ?? true) wakeLock = await navigator.wakeLock?.request("screen").catch(() => null);
}

export function prepare(video, onArmed) {
  document.addEventListener("click", () => {
    audio ??= new AudioContext();
    audio.resume();
    keepAwake(video);
    onArmed();
  }, true);
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) return;
    audio?.resume();
    keepAwake(video);
  });
  keepAwake(video);
}

function beep() {
  if (!sounding || sounding === silenced || !audio) return;
  navigator.vibrate?.([300, 100, 300]);
  const tone = new OscillatorNode(audio, { type: "square", frequency: BEEP_HZ });
  tone.connect(audio.destination);
  tone.start();
  tone.stop(audio.currentTime + BEEP_S);
}
setInterval(beep, BEEP_EVERY_MS);

// `cause` is null when all is well. A silenced alarm sounds again when its cause changes.
export function sound(cause) {
  if (cause === sounding) return;
  [sounding, silenced] = [cause, null];
  beep();
}

export const silence = () => { silenced = sounding; };
export const isAudible = () => sounding !== null && sounding !== silenced;
