#include "lib/term/dispatch.h"

int main(int argc, char** argv) { return safehouse::Dispatch({argv + 1, argv + argc}); }
