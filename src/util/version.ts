/** The package's version, which a client gives when its user names none. */
export const VERSION = "0.1.0";
