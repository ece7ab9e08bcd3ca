// Validation for the flat schemas of the model server's tools and forms.

export const isObject = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Whether a value has the type that a property's schema declares. */
export const hasType = ({ type }, value) =>
  type === "integer" ? Number.isInteger(value) : typeof value === type;

/** Whether an object conforms to a flat schema. */
export function conforms({ properties = {}, required = [] }, object) {
  if (!isObject(object)) return false;
  return Object.entries(properties).every(([name, property]) => {
    const value = object[name];
    if (value === undefined) return !required.includes(name);
    return hasType(property, value) && !(value.length > property.maxLength);
  });
}
