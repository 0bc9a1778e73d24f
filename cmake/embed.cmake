# Writes the file INPUT to OUTPUT as the C string SYMBOL.
file(READ ${INPUT} hex HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes ${hex})
file(WRITE ${OUTPUT} "const char ${SYMBOL}[] = {${bytes} 0};\n")
