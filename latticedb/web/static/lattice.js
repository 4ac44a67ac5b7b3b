// The open lattice, as every tool sees it.

import { call, url } from "./api.js";
import { html } from "./dom.js";

export class Lattice {
  /** `changed` is called after anything that may have changed its sizes. */
  constructor(name, maxUpload, changed) {
    Object.assign(this, { name, maxUpload, changed });
  }

  /** Learn its `kind`, `classes` and `fields`. */
  async load(signal) {
    Object.assign(this, await this.call("lattice", {}, null, signal));
    this.places = new Map(this.classes.map((name, place) => [name, place]));
    return this;
  }

  async call(route, parameters, body, signal) {
    if (body instanceof File) {
      parameters = { ...parameters, file: body.name };
      if (!body.size) throw new Error(`${body.name} is empty, or a folder. Give one image file.`);
      // The server would refuse it too, but a browser does not listen while it uploads.
      if (body.size > this.maxUpload) {
        const limit = `${this.maxUpload / 1e6} MB`;
        throw new Error(`${body.name} is past the limit of ${limit}. Use the command line.`);
      }
    }
    return call(route, { lattice: this.name, ...parameters }, body, signal);
  }

  /** What users call its objects. */
  get noun() {
    return this.kind ? "example" : "object";
  }

  picture(name) {
    return url("picture", { lattice: this.name, name });
  }

  figure(name, caption = name) {
    const image = html("img", { src: this.picture(name), alt: name, loading: "lazy" });
    return html("figure", { title: name }, image, html("figcaption", {}, caption));
  }

  /** Hues are spread evenly. Where that leaves them close, neighbours differ in lightness. */
  colour(label) {
    const place = this.places.get(label) ?? 0;
    const count = this.places.size || 1;
    const lightness = count > 8 ? 0.66 + 0.08 * (place % 2) : 0.68;
    return `oklch(${lightness} 0.125 ${255 + (360 * place) / count})`;
  }

  swatch(label) {
    return html("i", { class: "swatch", "--colour": this.colour(label) });
  }
}
