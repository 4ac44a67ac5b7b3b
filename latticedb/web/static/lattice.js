// The open lattice, as every tool sees it.

import { call, url } from "./api.js";
import { html } from "./dom.js";

const STALE = 412;
/** In degrees. However many classes there are, the next hue is far from the last ones. */
const GOLDEN_ANGLE = 137.508;

export class Lattice {
  /** A class keeps its colour while the lattice is open, whatever is added. */
  #places = new Map();

  /** `sync` reads the store again. */
  constructor(name, sync) {
    Object.assign(this, { name, sync });
  }

  /** Learn its `version`, `kind`, `classes`, `fields` and `minSupport`. */
  async load() {
    Object.assign(this, await call("lattice", { lattice: this.name }));
    for (const label of this.classes) this.colour(label);
    return this;
  }

  /** The reply is about the version on screen. If the store has moved on, the page does first. */
  async call(route, parameters, body, signal) {
    const { name, version } = this;
    try {
      return await call(route, { lattice: name, version, ...parameters }, body, signal);
    } catch (error) {
      if (error.status !== STALE) throw error;
      await this.sync();
      if (this.version === version) throw error;
      return this.call(route, parameters, body, signal);
    }
  }

  /** What users call its objects. */
  get noun() {
    return this.kind ? "example" : "object";
  }

  picture(name) {
    return url("picture", { lattice: this.name, version: this.version, name });
  }

  figure(name, caption = name) {
    const image = html("img", { src: this.picture(name), alt: name, loading: "lazy" });
    return html("figure", { title: name }, image, html("figcaption", {}, caption));
  }

  colour(label) {
    if (!this.#places.has(label)) this.#places.set(label, this.#places.size);
    const place = this.#places.get(label);
    const lightness = [0.66, 0.74, 0.58][Math.floor(place / 5) % 3];
    return `oklch(${lightness} 0.135 ${(255 + GOLDEN_ANGLE * place) % 360})`;
  }

  swatch(label) {
    return html("i", { class: "swatch", "--colour": this.colour(label) });
  }
}
