// One concept in the diagram. Its ring shows its classes, and its fill deepens with purity.

import { svg } from "./dom.js";
import { compact, counted, percent } from "./words.js";

export const LINE = 14;
const RING = 4;

export function glyph(lattice, node) {
  const { radius, above, below, picture, shares } = node;
  const [majority, purity] = shares[0] ?? [];
  const tint = majority && { "--colour": lattice.colour(majority), "--purity": purity };
  const side = 1.3 * radius;
  const frame = { x: -side / 2, y: -side / 2, width: side, height: side };
  return [
    svg("title", {}, description(lattice, node)),
    svg("circle", { class: "halo", r: radius + 4 }),
    svg("circle", { class: picture ? "disc paper" : "disc", r: radius - RING / 2, ...tint }),
    picture
      ? svg("image", { href: lattice.picture(picture), ...frame })
      : svg("text", { class: "support" }, compact(node.support)),
    arcs(lattice, shares, radius - RING / 2),
    above.map((text, at) => svg("text", { y: LINE * (at - above.length) - radius + 2 }, text)),
    below.map((text, at) => svg("text", { class: "below", y: LINE * at + radius + 12 }, text)),
  ];
}

export function description(lattice, { above, support, shares }) {
  const majority = shares.slice(0, 1).map(([label, share]) => `${percent(share)} ${label}`);
  return [...above, counted(support, lattice.noun), ...majority].join(", ");
}

function arcs(lattice, shares, r) {
  let start = 0;
  return shares.map(([label, share]) => {
    start += share;
    return svg("circle", {
      class: "arc",
      r,
      pathLength: 1,
      "stroke-dasharray": `${share} 1`,
      transform: `rotate(${360 * (start - share) - 90})`,
      "--colour": lattice.colour(label),
    });
  });
}
