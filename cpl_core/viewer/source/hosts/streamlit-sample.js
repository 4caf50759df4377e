// Tells the server which sample is chosen in the page's player, so that what stands beside it can follow.

/** @param {{setTriggerValue: (name: string, value: string) => void}} component */
export default function reportSample({ setTriggerValue }) {
  const page = /** @type {any} */ (window);
  // A state leaves out the sample that the scene starts on.
  const sampleIn = (/** @type {string | null} */ state) => new URLSearchParams(state ?? "").get("sample") ?? "start";
  page.cplSampleWatch?.disconnect();
  const watch = new MutationObserver((changes) => {
    for (const { target, oldValue } of changes) {
      if (!(target instanceof HTMLElement && target.matches(".cpl-player"))) continue;
      const sample = sampleIn(target.getAttribute("data-state"));
      if (sample !== sampleIn(oldValue)) setTriggerValue("sample", sample);
    }
  });
  watch.observe(document.body, { subtree: true, attributeFilter: ["data-state"], attributeOldValue: true });
  page.cplSampleWatch = watch;
  return () => watch.disconnect();
}
