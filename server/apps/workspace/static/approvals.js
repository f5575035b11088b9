// When the waiting approvals change, another may slide under the pointer. So for a moment none can be approved.

const PAUSE_MS = 1000;

const listed = () => [...document.querySelectorAll(".approval")].map((each) => each.id).join();

let known = listed();
let pause = null;

function mark() {
  for (const button of document.querySelectorAll(".approval .primary")) button.ariaDisabled = pause ? "true" : null;
}

document.addEventListener("redrawn", () => {
  if (known !== listed()) {
    known = listed();
    clearTimeout(pause);
    pause = setTimeout(() => {
      pause = null;
      mark();
    }, PAUSE_MS);
  }
  mark();
});
