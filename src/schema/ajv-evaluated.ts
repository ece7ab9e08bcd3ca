// Repairs how ajv's code records which properties and items of a value have been evaluated.
//
// ajv declares that record where it first needs one, which may be inside a branch. If the branch is
// not taken, the record is undefined, or is still that of the previous item of an array. Then
// `patternProperties` throws, and `unevaluatedProperties` and `unevaluatedItems` judge wrongly. So
// here the record is declared before each keyword that applies subschemas to the same value.
import {
  _,
  Name,
  type Ajv2020,
  type CodeKeywordDefinition,
  type KeywordCxt,
} from "ajv/dist/2020.js";

const APPLICATORS = ["$ref", "allOf", "anyOf", "oneOf", "if", "dependentSchemas"];

function declareProperties({ gen, it }: KeywordCxt): void {
  if (it.props === true || it.props instanceof Name) return;
  // With a prototype, a property such as "constructor" would count as evaluated.
  const props = gen.var("props", _`Object.create(null)`);
  for (const name of Object.keys(it.props ?? {})) gen.assign(_`${props}[${name}]`, true);
  it.props = props;
}

function declareItems({ gen, it }: KeywordCxt): void {
  if (it.items !== true && !(it.items instanceof Name)) it.items = gen.var("items", it.items ?? 0);
}

/** The record holds `true` for all items, which `unevaluatedItems` would take for the number 1. */
function countItems({ gen, it }: KeywordCxt): void {
  if (it.items instanceof Name)
    it.items = gen.const("items", _`${it.items} === true ? Infinity : ${it.items}`);
}

/** ajv records what the condition of an `if` has evaluated even when that condition fails. */
function recordPassedCondition(context: KeywordCxt): void {
  const subschema = context.subschema.bind(context);
  context.subschema = (applied, valid) => {
    const inner = subschema(applied, valid);
    if (applied.keyword !== "if") return inner;
    context.mergeValidEvaluated(inner, valid);
    return { ...inner, props: undefined, items: undefined };
  };
}

/** Gives `patternProperties` a record to write to, which need not be a true one. */
function ensureProperties({ gen, it }: KeywordCxt): void {
  if (it.props instanceof Name) gen.assign(it.props, _`${it.props} || {}`);
}

/** Repairs an instance of ajv. A true record costs time, so it is kept only if it is read. */
export function trackEvaluated(ajv: Ajv2020, isRead: boolean): void {
  const before = (keyword: string, prepare: (context: KeywordCxt) => void): void => {
    // Each instance has its own copy of a definition.
    const definition = ajv.getKeyword(keyword) as CodeKeywordDefinition;
    const { code } = definition;
    definition.code = (context, type) => {
      prepare(context);
      code(context, type);
    };
  };
  if (!isRead) return before("patternProperties", ensureProperties);
  for (const keyword of APPLICATORS) {
    before(keyword, declareProperties);
    // The code of `dependentSchemas` runs only for an object.
    if (keyword !== "dependentSchemas") before(keyword, declareItems);
  }
  before("if", recordPassedCondition);
  before("unevaluatedItems", countItems);
}
