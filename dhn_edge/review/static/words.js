// What the page calls things.

export const REASONS = {
  unknown_sign: "Unknown sign",
  ambiguous: "Could be another sign",
  low_confidence: "The model is unsure",
  not_a_sign: "May not be a sign",
  unconfirmed: "Seen too briefly",
  too_dark: "Too dark",
  noisy: "Grainy picture",
  overexposed: "Too bright",
  blurred: "Blurred",
  too_small: "Too small",
  no_colour_evidence: "No colour",
  cut_off: "Partly out of view",
  spot_check: "Random check",
};

export const reasonsOf = (item) => item.reasons.map((reason) => REASONS[reason] ?? reason.replaceAll("_", " ")).join(" · ");
export const number = (count) => count.toLocaleString("en");
export const signs = (count) => `${number(count)} ${count === 1 ? "sign" : "signs"}`;
