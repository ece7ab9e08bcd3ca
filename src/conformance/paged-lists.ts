import { LIST_METHODS } from "../transcript/revisions.js";

/** A method whose results come in pages. */
export interface PagedList {
  method: string;
  /** The capability whose `list_changed` notification tells that the items may have changed. */
  capability: string;
  /** The result's array. */
  member: string;
  /** The member that identifies an item. */
  key: string;
}

/** The listing of the skills extension. */
export const SKILL_PAGES: PagedList = {
  method: "skills/list",
  capability: "resources",
  member: "skills",
  key: "uri",
};

/** The children of a directory. Each request names the directory in `uri`. */
export const DIRECTORY_PAGES: PagedList = {
  method: "resources/directory/read",
  capability: "resources",
  member: "resources",
  key: "uri",
};

/** Every method that the rules on pagination apply to. */
export const PAGED_LISTS: readonly PagedList[] = [...LIST_METHODS, SKILL_PAGES, DIRECTORY_PAGES];
