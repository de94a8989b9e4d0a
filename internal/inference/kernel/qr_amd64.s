#include "go_asm.h"
#include "textflag.h"
#include "loop_amd64.h"

// LOAD puts the reflectors' tails u and v, and the columns x and y, in Y8–Y11.
// A single entry is padded with zeros, so the same arithmetic serves it.
#define LOAD(MOVE, offset, u, v, x, y) \
	MOVE offset(R8)(AX*8), u; \
	MOVE offset(R9)(AX*8), v; \
	MOVE offset(R10)(AX*8), x; \
	MOVE offset(R11)(AX*8), y

#define DOTS(MOVE, offset, u, v, x, y, ux, uy, vx, vy) \
	LOAD(MOVE, offset, u, v, x, y); \
	VFMADD231PD Y8, Y10, ux; \
	VFMADD231PD Y8, Y11, uy; \
	VFMADD231PD Y9, Y10, vx; \
	VFMADD231PD Y9, Y11, vy

// UPDATE takes the weights from Y0–Y3.
#define UPDATE(MOVE, offset, u, v, x, y) \
	LOAD(MOVE, offset, u, v, x, y); \
	VFNMADD231PD Y8, Y0, Y10; \
	VFNMADD231PD Y8, Y1, Y11; \
	VFNMADD231PD Y9, Y2, Y10; \
	VFNMADD231PD Y9, Y3, Y11; \
	MOVE         x, offset(R10)(AX*8); \
	MOVE         y, offset(R11)(AX*8)

// WEIGH turns the two dot products in w into the weights tau·(head·top + dot),
// and replaces the two entries at the top by weight·head − top.
#define WEIGH(h, w) \
	MOVQ        reflector_row(h), AX; \
	VMOVUPD     (AX)(BX*8), X4; \
	VMOVDDUP    reflector_head(h), X5; \
	VMOVDDUP    reflector_tau(h), X6; \
	VFMADD231PD X4, X5, w; \
	VMULPD      X6, w, w; \
	VFMSUB231PD w, X5, X4; \
	VMOVUPD     X4, (AX)(BX*8)

// func reflectPairsAVX2(first, second *reflector, overlap float64, columns *Matrix, from int)
TEXT ·reflectPairsAVX2(SB), NOSPLIT, $0-40
	MOVQ  first+0(FP), SI
	MOVQ  second+8(FP), DI
	MOVQ  columns+24(FP), AX
	MOVQ  from+32(FP), BX
	MOVQ  reflector_tail(SI), R8
	MOVQ  reflector_tail(DI), R9
	MOVQ  Matrix_Rows(AX), R13
	MOVQ  Matrix_Cols(AX), CX
	MOVQ  Matrix_Stride(AX), R12
	SHLQ  $3, R12
	MOVQ  BX, R10
	IMULQ R12, R10
	ADDQ  Matrix_Data(AX), R10

pair:
	CMPQ BX, R13
	JGE  done
	LEAQ (R10)(R12*1), R11
	ZERO4(Y0, Y1, Y2, Y3)
	ZERO4(Y4, Y5, Y6, Y7)
	XORQ AX, AX

	WHILE(8, dotsBy8, dotOnes)
	DOTS(VMOVUPD, 0, Y8, Y9, Y10, Y11, Y0, Y1, Y2, Y3)
	DOTS(VMOVUPD, 32, Y8, Y9, Y10, Y11, Y4, Y5, Y6, Y7)
	NEXT(8, dotsBy8)

dotOnes:
	WHILE(1, dotsBy1, weigh)
	DOTS(VMOVSD, 0, X8, X9, X10, X11, Y0, Y1, Y2, Y3)
	NEXT(1, dotsBy1)

weigh:
	VADDPD       Y4, Y0, Y0
	VADDPD       Y5, Y1, Y1
	VADDPD       Y6, Y2, Y2
	VADDPD       Y7, Y3, Y3
	VHADDPD      Y1, Y0, Y0
	VHADDPD      Y3, Y2, Y2
	VEXTRACTF128 $1, Y0, X1
	VEXTRACTF128 $1, Y2, X3
	VADDPD       X1, X0, X0         // u·x, u·y
	VADDPD       X3, X2, X2         // v·x, v·y
	WEIGH(SI, X0)
	VMOVDDUP     overlap+16(FP), X4
	VFNMADD231PD X4, X0, X2         // The same, after the first reflection.
	WEIGH(DI, X2)
	VPERMPD      $0x55, Y0, Y1
	VPERMPD      $0x55, Y2, Y3
	VBROADCASTSD X0, Y0
	VBROADCASTSD X2, Y2
	XORQ         AX, AX

	WHILE(8, updateBy8, updateOnes)
	UPDATE(VMOVUPD, 0, Y8, Y9, Y10, Y11)
	UPDATE(VMOVUPD, 32, Y8, Y9, Y10, Y11)
	NEXT(8, updateBy8)

updateOnes:
	WHILE(1, updateBy1, nextPair)
	UPDATE(VMOVSD, 0, X8, X9, X10, X11)
	NEXT(1, updateBy1)

nextPair:
	LEAQ (R11)(R12*1), R10
	ADDQ $2, BX
	JMP  pair

done:
	VZEROUPPER
	RET
